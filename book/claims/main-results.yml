# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F6
  section: D.1, Table 1
  claim: At equal budget FreD beats pixel storage and IDC.
  rule: Under one loss, FreD is ahead of each by more than two standard errors.
  parts: # the orderings that Table 1 shows; it has IDC ahead on MNIST at 10 images per class
    fashion_mnist_1_pixels: {says: "FreD is ahead of pixels on Fashion-MNIST at 1 per class", test: exceeds}
    fashion_mnist_1_idc: {says: "FreD is ahead of IDC on Fashion-MNIST at 1 per class", test: exceeds}
    mnist_1_pixels: {says: "FreD is ahead of pixels on MNIST at 1 per class", test: exceeds}
    mnist_1_idc: {says: "FreD is ahead of IDC on MNIST at 1 per class", test: exceeds}
    fashion_mnist_10_pixels: {says: "FreD is ahead of pixels on Fashion-MNIST at 10 per class", test: exceeds}
    fashion_mnist_10_idc: {says: "FreD is ahead of IDC on Fashion-MNIST at 10 per class", test: exceeds}
    mnist_10_pixels: {says: "FreD is ahead of pixels on MNIST at 10 per class", test: exceeds}
  figures:
    table_1: # test accuracy (%) at one image per class; FreD and TM use trajectory matching
      fashion-mnist: {random: 51.4, herding: 67.0, tm: 75.7, idc: 81.0, fred: 84.6, full: 93.5}
      mnist: {random: 64.9, herding: 89.2, dm: 89.7, tm: 88.7, idc: 94.2, fred: 95.8, full: 99.6}
    table_1_at_10:
      fashion-mnist: {random: 73.8, herding: 71.1, tm: 88.4, idc: 86.0, haba: 88.6, fred: 89.1}
      mnist: {random: 95.1, herding: 93.7, dm: 97.5, tm: 96.6, idc: 98.4, haba: 97.4, fred: 97.6}
    cifar10: {1: 60.6, 10: 70.3} # FreD with TM, from the README of the official code
    later_cifar10: # later methods near one image per class, as quoted to us; no verdict uses them
      DDiF: {accuracy: 66.5, bytes: 122880}
      NSD: {accuracy: 68.5, bytes: 122880}
      Rate-utility: {accuracy: 70.3, bytes: 134000}
- id: F7
  section: D.1
  claim: The gain shrinks as the budget grows, and FreD loses only on Tiny-ImageNet at 50 images per class.
  rule: The gain at 1 image per class exceeds that at 10; the exception is checked against Table 1.
  figures:
    table_1: # FreD, TM (the same loss on pixels), and the best of the other rows
      MNIST, 1: {fred: 95.8, tm: 88.7, best: 94.2}
      MNIST, 10: {fred: 97.6, tm: 96.6, best: 98.6}
      Fashion-MNIST, 1: {fred: 84.6, tm: 75.7, best: 81.0}
      Fashion-MNIST, 10: {fred: 89.1, tm: 88.4, best: 88.6}
      Tiny-ImageNet, 1: {fred: 19.2, tm: 8.8, best: 15.4}
      Tiny-ImageNet, 10: {fred: 24.2, tm: 23.2, best: 25.4}
      Tiny-ImageNet, 50: {fred: 26.4, tm: 28.0, best: 28.0}
  parts:
    fashion_mnist: {says: "On Fashion-MNIST the gain over pixels is larger at 1 per class than at 10", test: exceeds}
    mnist: {says: "On MNIST the gain over pixels is larger at 1 per class than at 10", test: exceeds}
    cifar10: {says: "On CIFAR-10 the gain over pixels is larger at 1 per class than at 10", test: exceeds}
    against_tm: {says: "In Table 1, FreD trails TM on pixels nowhere else (other columns where it does)", test: exact}
    against_all: {says: "It trails no other method anywhere else (other columns where it does)", test: exact}
