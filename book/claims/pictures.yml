# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F18
  section: D.10
  claim: The images of a class differ from one another.
  rule: They lie at least half as far apart as real images of that class.
  note: The paper judges by eye, so the measure and its threshold are ours. The baseline was first the set's own starting images, and was changed to random real images after the run.
  parts:
    diverse:
      says: On every data set, the images of a class lie at least half as far apart as real ones
      test: at_least
      paper: 50
      measure: the lowest diversity
      unit: "%"
- id: F18b
  section: D.10
  claim: The images carry features that tell the classes apart.
  rule: Networks trained on them classify real images at twice the rate of chance, or better.
  note: This rule was changed after the run. The added test was the first rule, and we replaced it because real CIFAR-10 images fail it too. The threshold, twice the rate of chance, is ours and is unchanged.
  parts:
    teaches:
      says: On every data set, the images teach a network to tell real classes apart
      test: at_least
      paper: 20
      measure: the lowest test accuracy
      unit: "%"
      repeats: distillation seeds
    specific:
      says: On every data set, distance between pixels tells the images' classes apart too
      test: at_least
      paper: 20
      measure: the lowest specificity
      unit: "%"
      added: true
- id: F18c
  section: D.10
  claim: FreD also works on volumes.
  rule: On volumes FreD is ahead of stored voxels.
  parts:
    volumes:
      says: On volumes FreD is ahead of voxels
      data: thickened MNIST
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
