# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F19
  section: E.1, Figure 5
  claim: At k = 64, FreD's explained variance is about 7 points below PCA's.
  answer:
    partly: >-
      The paper puts FreD about 7 points of variance behind PCA on data that it does not name; with the classes
      pooled we find {fashion_mnist} on Fashion-MNIST, {mnist} on MNIST and {cifar10} on CIFAR-10.
  rule: With the classes pooled, the gap is within 2 points of 7.
  note: >-
    The paper does not name its data, so a miss on one data set does not show that its figure is wrong.
  figures: {k: 64}
  parts:
    fashion_mnist:
      says: On Fashion-MNIST, with the classes pooled, the gap is about 7 points
      data: Fashion-MNIST
      test: near
      paper: 7
      within: 2
      measure: the gap
      unit: points
      printed: about 7 points
    mnist:
      says: On MNIST, with the classes pooled, the gap is about 7 points
      data: MNIST
      test: near
      paper: 7
      within: 2
      measure: the gap
      unit: points
      printed: about 7 points
    cifar10:
      says: On CIFAR-10, with the classes pooled, the gap is about 7 points
      data: CIFAR-10
      test: near
      paper: 7
      within: 2
      measure: the gap
      unit: points
      printed: about 7 points
    fashion_mnist_classes:
      says: On Fashion-MNIST, per class, the gap is about 7 points
      data: Fashion-MNIST
      test: near
      paper: 7
      within: 2
      measure: the gap
      unit: points
      added: true
    mnist_classes:
      says: On MNIST, per class, the gap is about 7 points
      data: MNIST
      test: near
      paper: 7
      within: 2
      measure: the gap
      unit: points
      added: true
    cifar10_classes:
      says: On CIFAR-10, per class, the gap is about 7 points
      data: CIFAR-10
      test: near
      paper: 7
      within: 2
      measure: the gap
      unit: points
      added: true
- id: F19b
  section: E.1, Figure 5
  claim: The gap between PCA and FreD narrows as k grows beyond 64.
  answer:
    reproduced: >-
      From 64 coefficients on, the gap between PCA and FreD never widens, on any of our three data sets.
  rule: On each data set, pooled and per class, no further coefficient widens the gap.
  parts:
    narrows:
      says: From $k = 64$ on, no further coefficient widens any of the gaps
      test: exact
      within: 0.001
      measure: the largest widening
      unit: points
- id: F20
  section: E.1
  claim: PCA has to store an extra matrix of d × k numbers.
  answer:
    reproduced: >-
      PCA does need $d \times k$ further numbers, which for Fashion-MNIST at $k = 64$ is over six times the
      whole budget of one image per class.
  rule: The numbers in the basis that decodes PCA's codes are counted.
  parts:
    basis:
      says: Decoding PCA's codes takes a matrix of $d \times k$ numbers
      test: exact
      measure: the difference between our count and $dk$
      printed: d × k
- id: F20b
  section: E.1, Table 9
  claim: The smallest k in the paper's experiments is 64.
  answer:
    misprint: >-
      The paper says that its smallest $k$ is 64, but its Table 9 lists 32 for CIFAR-10, and 49 for MNIST and
      Fashion-MNIST.
  misprint: true
  rule: Table 9 is read.
  figures: {smallest_k: 64}
  parts:
    smallest:
      says: No row of Table 9 has a $k$ below 64
      test: exact
      measure: the count of such rows
      printed: 64 as the smallest
