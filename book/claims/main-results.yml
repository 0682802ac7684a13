# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F6
  section: D.1, Table 1
  claim: At equal budget FreD beats pixel storage.
  rule: Under one loss, FreD is ahead in Table 1's four columns for MNIST and Fashion-MNIST.
  answer:
    holds at reduced scale: "In short runs FreD beats pixels on MNIST and Fashion-MNIST at the paper's budgets, by {mnist_10.gap} or more."
  figures:
    table_1: # test accuracy (%) at one image per class; FreD and TM use trajectory matching
      fashion-mnist: {random: 51.4, herding: 67.0, tm: 75.7, idc: 81.0, fred: 84.6, full: 93.5}
      mnist: {random: 64.9, herding: 89.2, dm: 89.7, tm: 88.7, idc: 94.2, fred: 95.8, full: 99.6}
    table_1_at_10:
      fashion-mnist: {random: 73.8, herding: 71.1, tm: 88.4, idc: 86.0, haba: 88.6, fred: 89.1}
      mnist: {random: 95.1, herding: 93.7, dm: 97.5, tm: 96.6, idc: 98.4, haba: 97.4, fred: 97.6}
    cifar10: {1: 60.6, 10: 70.3} # FreD with TM, from the README of the official code
    cifar100: {1: 34.6} # likewise
    # Later methods near one image per class; no verdict uses them. Rate-utility's figure is from its
    # project page, and the others are from Table 15 of GSDD's paper.
    later_cifar10:
      DDiF: {accuracy: 66.5, bytes: 122880}
      NSD: {accuracy: 68.5, bytes: 122880}
      Rate-utility: {accuracy: 70.3, bytes: 134000}
      GSDD: {accuracy: 67.6, bytes: 122880}
      RTP: {accuracy: 66.4, bytes: 122880}
    haba_at_1: {fashion-mnist: 80.9, mnist: 92.4} # also in Table 1
  parts:
    fashion_mnist_1:
      says: On Fashion-MNIST at a budget of 1, FreD is ahead of pixels
      data: Fashion-MNIST
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 84.6 against 75.7%
    fashion_mnist_10:
      says: On Fashion-MNIST at a budget of 10, FreD is ahead of pixels
      data: Fashion-MNIST
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 89.1 against 88.4%
    mnist_1:
      says: On MNIST at a budget of 1, FreD is ahead of pixels
      data: MNIST
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 95.8 against 88.7%
    mnist_10:
      says: On MNIST at a budget of 10, FreD is ahead of pixels
      data: MNIST
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 97.6 against 96.6%
    budget_2:
      says: At a budget of 2, which Table 1 lacks, FreD is ahead of pixels on both data sets
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      added: true
    full_width:
      says: At a budget of 2 it is also ahead on Fashion-MNIST with networks of full width
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: networks
      added: true
    cifar10:
      says: On CIFAR-10, FreD is ahead of pixels at budgets of 1, 2 and 10
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      added: true
- id: F6b
  section: D.1, Table 1
  claim: At equal budget FreD beats IDC, except on MNIST at 10 images per class.
  rule: Under one loss, FreD is ahead wherever Table 1 has it ahead.
  answer:
    reversed at our scale: "In short runs FreD beats IDC on Fashion-MNIST, but trails it on MNIST at one image per class, with {mnist_1}."
  parts:
    fashion_mnist_1:
      says: On Fashion-MNIST at a budget of 1, FreD is ahead of IDC
      data: Fashion-MNIST
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 84.6 against 81.0%
    fashion_mnist_10:
      says: On Fashion-MNIST at a budget of 10, FreD is ahead of IDC
      data: Fashion-MNIST
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 89.1 against 86.0%
    mnist_1:
      says: On MNIST at a budget of 1, FreD is ahead of IDC
      data: MNIST
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 95.8 against 94.2%
    budget_2:
      says: At a budget of 2, which Table 1 lacks, FreD is ahead of IDC on both data sets
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      added: true
    full_width:
      says: At a budget of 2 it is also ahead on Fashion-MNIST with networks of full width
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: networks
      added: true
    cifar10:
      says: On CIFAR-10, FreD is ahead of IDC at budgets of 1, 2 and 10
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      added: true
- id: F7
  section: D.1
  claim: FreD's gain over pixels shrinks as the budget grows.
  rule: The gain at 1 image per class exceeds that at 10.
  answer:
    inconclusive: "In short runs FreD's gain over pixels shrinks with the budget on CIFAR-10 and Fashion-MNIST, but stays about level on MNIST."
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
    fashion_mnist:
      says: On Fashion-MNIST the gain is larger at a budget of 1 than at 10
      data: Fashion-MNIST
      test: exceeds
      measure: the gain
      unit: points
      repeats: distillation seeds
      printed: 8.9 against 0.7 points
    mnist:
      says: On MNIST the gain is larger at a budget of 1 than at 10
      data: MNIST
      test: exceeds
      measure: the gain
      unit: points
      repeats: distillation seeds
      printed: 7.1 against 1.0 points
    cifar10:
      says: On CIFAR-10 the gain is larger at a budget of 1 than at 10
      data: CIFAR-10
      test: exceeds
      measure: the gain
      unit: points
      repeats: distillation seeds
- id: F7b
  section: D.1, Table 1
  claim: FreD is ahead of its baseline everywhere but on Tiny-ImageNet at 50 images per class.
  rule: In Table 1's other six columns, FreD's figure is not below that of TM on pixels.
  answer:
    reproduced: "By reading the printed table, with nothing rerun: FreD trails pixels only on Tiny-ImageNet at 50 images per class, as the text says."
  note: The text speaks only of the baseline, which is TM on pixels.
  parts:
    against_tm:
      says: In the other columns of Table 1, FreD never trails TM on pixels
      test: exact
      measure: the number of columns in which it trails
      printed: no other exception
    against_all:
      says: In those columns it trails no other method either
      test: exact
      measure: the number of columns in which it trails
      added: true
