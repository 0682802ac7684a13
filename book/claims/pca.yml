# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F19
  section: E.1, Figure 5
  claim: FreD's explained variance is about 7 points below PCA's at k = 64, and the gap narrows with k.
  rule: The gap is within 2 points of 7, pooled and per class, and falls from k = 64 on.
  figures: {k: 64}
  parts: # the paper names neither its data set nor whether the classes are pooled
    fashion_mnist_pooled: {says: "Gap in points on Fashion-MNIST, pooled", test: near, paper: 7, within: 2}
    fashion_mnist_classes: {says: "Gap in points on Fashion-MNIST, per class", test: near, paper: 7, within: 2}
    mnist_pooled: {says: "Gap in points on MNIST, pooled", test: near, paper: 7, within: 2}
    mnist_classes: {says: "Gap in points on MNIST, per class", test: near, paper: 7, within: 2}
    cifar10_pooled: {says: "Gap in points on CIFAR-10, pooled", test: near, paper: 7, within: 2}
    cifar10_classes: {says: "Gap in points on CIFAR-10, per class", test: near, paper: 7, within: 2}
    narrows: {says: "From $k = 64$ on, no further coefficient widens any of these gaps (points)", test: exact, within: 0.001}
- id: F20
  section: E.1
  claim: PCA has to store an extra d × k matrix, and 64 is the smallest k in the experiments.
  rule: The basis is counted, and Table 9 is read.
  figures: {smallest_k: 64}
  parts:
    basis: {says: "Decoding PCA's codes takes a matrix of $d \\times k$ numbers", test: exact}
    smallest: {says: "No row of Table 9 has $k < 64$ (rows that do)", test: exact}
