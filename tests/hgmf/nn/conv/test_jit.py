import numba.core.caching

from hgmf.nn.conv.jit import compiled


def test_compiles_where_no_cache_folder_can_be_written(monkeypatch):
    def refuse(locator):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)

    @compiled
    def double(value):
        return 2 * value

    assert double(4) == 8
    assert double.stats.cache_path is None
