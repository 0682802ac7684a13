# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F18
  section: D.10
  claim: The images of a class differ from one another.
  rule: They lie at least half as far apart as real images of that class.
  answer:
    holds at reduced scale: "In short runs, FreD's images of one class are varied: their mean distance is at least {diverse} of that between real ones."
  note: The paper judges by eye, so the measure and its threshold are ours.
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
  answer:
    holds at reduced scale: "In short runs, FreD's images teach a network the classes on three data sets, to at least {teaches} where chance is 10%."
  note: The paper judges by eye, so the threshold, twice the rate of chance, is ours. Real CIFAR-10 images fail the added test too.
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
  answer:
    holds at reduced scale: "In a short run on a stand-in for 3D MNIST, FreD beats storing whole volumes, with {volumes}."
  parts:
    volumes:
      says: On volumes FreD is ahead of voxels
      data: thickened MNIST
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
