# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F26
  section: F
  claim: The spectrum reveals noise that the eye misses, and allows filtering it out.
  rule: Injected noise is detected in the spectrum, and masking it helps.
  parts:
    detected: {says: "Each class's sharpest spectral peak is its planted mark (classes where it is not)", test: exact}
    filtered: {says: "On marked data, masked images are ahead of as many unmasked ones", test: exceeds}
- id: F27
  section: G
  claim: The mask matters; variance can miss a high-frequency cue that gradients find; signals and volumes suit the method.
  rule: On data with a planted cue, the gradient mask is ahead of the variance mask.
  parts:
    matters: {says: "On CIFAR-10 the variance mask is ahead of a random one", test: exceeds}
    cue: {says: "With a planted cue, the gradient mask is ahead of the variance mask", test: exceeds}
    signals: {says: "On 1-D signals FreD is ahead of stored samples", test: exceeds}
    volumes: {says: "On volumes it is ahead of voxels", test: exceeds}
