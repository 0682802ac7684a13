# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: L22
  section: Table 2
  claim: GP distillation beats DPP and random coresets on three tables.
  answer:
    reproduced: "At full length, GP distillation beats both coresets on all three tables; averaged over the sizes, its network's smallest lead is {cancer_network.gap}, on breast cancer."
  rule: Averaged over the three sizes, it is ahead of each coreset by a paired t-test over splits.
  figures:
    breast-cancer: {points: [8, 16, 32], gpd: [98.0, 97.8, 97.9], dpp: [90.0, 89.2, 94.3], random: [83.3, 90.6, 95.3]}
    ionosphere: {points: [5, 10, 20], gpd: [89.4, 92.0, 91.1], dpp: [64.9, 80.3, 85.7], random: [58.6, 77.7, 84.9]}
    heart-disease: {points: [5, 10, 30], gpd: [87.4, 86.2, 88.5], dpp: [72.2, 64.8, 83.3], random: [78.8, 73.3, 76.2]}
  parts:
    cancer_gp: &ahead
      says: On breast cancer, its GP is ahead of both coresets'
      data: Breast cancer
      test: exceeds
      paired: true
      repeats: splits
      measure: the test accuracy
      unit: "%"
      printed: 97.9 against 91.2% (DPP), over the sizes
    cancer_network: {<<: *ahead, says: "On breast cancer, a network trained on its points is ahead", printed: ""}
    ionosphere_gp: {<<: *ahead, data: Ionosphere, says: "On ionosphere, its GP is ahead", printed: "90.8 against 77.0% (DPP), over the sizes"}
    ionosphere_network: {<<: *ahead, data: Ionosphere, says: "On ionosphere, its network is ahead", printed: ""}
    heart_gp: {<<: *ahead, data: Heart disease, says: "On heart disease, its GP is ahead", printed: "87.4 against 76.1% (random), over the sizes"}
    heart_network: {<<: *ahead, data: Heart disease, says: "On heart disease, its network is ahead", printed: ""}
- id: L23
  section: Table 3
  claim: GP distillation beats DPP and random coresets on spheres.
  answer:
    holds at reduced scale: "In short runs on spheres with our own labels, GP distillation beats the better coreset, {wins}."
  rule: With the NTK, its network is ahead of each coreset's by a paired t-test over the tasks of all dimensions.
  figures:
    dimensions: [32, 16, 8, 4]
    points: [90, 45, 15, 6]
    accuracy:
      random: [73.5, 66.5, 65.0, 62.0]
      dpp: [74.0, 65.5, 64.0, 68.0]
      rbf: [97.5, 85.5, 84.5, 92.5]
      ntk: [95.5, 91.5, 90.5, 95.0]
      entk: [77.5, 77.0, 85.0, 71.0]
  parts:
    wins: &sphere
      says: With the NTK, it is ahead of both coresets
      test: exceeds
      paired: true
      repeats: tasks
      measure: the network's accuracy
      unit: "%"
      printed: 93.1 against 67.9% (DPP), over the dimensions
- id: L23b
  section: 6.3, Table 3
  claim: On simple data, the NTK is the best kernel.
  answer:
    inconclusive: "The NTK is said to be best on simple data, but short runs cannot tell it from the RBF kernel: {rbf}."
  rule: On the spheres, its network is ahead of each other kernel's by a paired t-test.
  parts:
    rbf: {<<: *sphere, says: "The NTK beats the RBF kernel", printed: "93.1 against 90.0%, over the dimensions"}
    entk: {<<: *sphere, says: "The NTK beats the empirical NTK", printed: "93.1 against 77.6%, over the dimensions"}
- id: L23c
  section: "6.3"
  claim: On large data, the RBF kernel beats the NTK.
  answer:
    inconclusive: "In short runs on Fashion-MNIST, the RBF kernel leads the NTK as claimed, {large}, but that is within the noise."
  rule: On Fashion-MNIST's codes, its network is ahead by a paired t-test over distillation seeds.
  parts:
    large: {<<: *sphere, says: "On Fashion-MNIST's codes, the RBF kernel is ahead", repeats: distillation seeds, printed: "ahead, with no figure"}
