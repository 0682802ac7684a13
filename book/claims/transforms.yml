# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F1
  section: A.2
  claim: The printed cosines are the patterns of the DCT.
  answer:
    misprint: >-
      The printed formula for the DCT gives only 2 independent patterns out of 28, but the authors' code
      computes the true DCT, so no result depends on it.
  misprint: true
  rule: Their matrix has full rank and equals that of the DCT of type II.
  parts:
    rank:
      says: The 28 printed patterns of length 28 are independent
      test: exact
      paper: 28
      measure: the number of independent patterns
    equal:
      says: They equal the DCT's patterns
      test: exact
      within: 1.0e-12
      measure: the largest difference between two entries
- id: F15
  section: D.8
  claim: Stored as complex numbers, the DFT fits half as many images into a budget as the DCT.
  answer:
    reproduced: >-
      Stored as complex numbers, the DFT does fit half as many images into a budget as the DCT, but packed into
      real numbers it fits just as many.
  rule: The images of two sets of equal budget and equal k are counted.
  parts:
    halving:
      says: The complex DFT fits half as many images
      test: exact
      paper: 50
      measure: "its number of images, as a share of the DCT's,"
      unit: "%"
      printed: half as many
    packed:
      says: Packed into real numbers, the DFT fits as many images as the DCT
      test: exact
      paper: 100
      measure: "its number of images, as a share of the DCT's,"
      unit: "%"
      added: true
- id: F24
  section: E.5, G
  claim: Variance masks mostly select low frequencies.
  answer:
    reproduced: >-
      Variance masks do lie mostly at low frequencies: {fashion_mnist} of a mask on Fashion-MNIST, {mnist} on
      MNIST and {cifar10} on CIFAR-10.
  rule: On average over the classes, at least half of a mask lies in the low-pass mask of equal size.
  parts: # the masks keep a sixteenth of the DCT
    fashion_mnist: &mostly
      says: On Fashion-MNIST, most of a mask is low-frequency
      data: Fashion-MNIST
      test: at_least
      paper: 50
      measure: its overlap with the low-pass mask
      unit: "%"
      printed: predominantly low
    mnist: {<<: *mostly, data: MNIST, says: "On MNIST, most of a mask is low-frequency"}
    cifar10: {<<: *mostly, data: CIFAR-10, says: "On CIFAR-10, most of a mask is low-frequency"}
    not_all:
      says: On none of the three is the variance mask simply the low-pass mask
      test: at_most
      paper: 99
      measure: the largest overlap
      unit: "%"
      added: true
- id: F24b
  section: E.5
  claim: The variance rule does not force a mask to keep low frequencies.
  answer:
    reproduced: >-
      The variance rule has no preference for low frequencies: when the variance moves to high ones, the mask
      follows.
  rule: Once the variance is moved to high frequencies, at most half of a mask stays low.
  parts:
    follows:
      says: The mask follows the variance to high frequencies
      test: at_most
      paper: 50
      measure: its overlap with the low-pass mask
      unit: "%"
