"""DiCMoR: recovery of absent modalities through flows to shared class Gaussians."""
