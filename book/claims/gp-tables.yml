# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: L22
  section: Table 2
  claim: GP distillation beats DPP and random coresets on three tables.
  rule: Averaged over the three sizes, it is ahead of the better coreset by more than two standard errors over repeated splits.
  figures:
    breast-cancer: {points: [8, 16, 32], gpd: [98.0, 97.8, 97.9], dpp: [90.0, 89.2, 94.3], random: [83.3, 90.6, 95.3]}
    ionosphere: {points: [5, 10, 20], gpd: [89.4, 92.0, 91.1], dpp: [64.9, 80.3, 85.7], random: [58.6, 77.7, 84.9]}
    heart-disease: {points: [5, 10, 30], gpd: [87.4, 86.2, 88.5], dpp: [72.2, 64.8, 83.3], random: [78.8, 73.3, 76.2]}
  parts:
    cancer_gp: {says: "Breast cancer, scored by the GP", test: exceeds, paired: true}
    cancer_network: {says: "Breast cancer, scored by a network", test: exceeds, paired: true}
    ionosphere_gp: {says: "Ionosphere, the GP", test: exceeds, paired: true}
    ionosphere_network: {says: "Ionosphere, a network", test: exceeds, paired: true}
    heart_gp: {says: "Heart disease, the GP", test: exceeds, paired: true}
    heart_network: {says: "Heart disease, a network", test: exceeds, paired: true}
- id: L23
  section: Table 3, 6.3
  claim: GP distillation wins on spheres; the NTK is best on simple data and the RBF on large.
  rule: Kernels are compared by the downstream network, over targets and seeds.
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
    wins: {says: "On spheres, GP distillation with the NTK beats the better coreset", test: exceeds, paired: true}
    ntk: {says: "On spheres, the NTK beats the RBF kernel", test: exceeds, paired: true}
    entk: {says: "On spheres, the NTK beats the empirical NTK", test: exceeds, paired: true}
    large: {says: "On Fashion-MNIST's codes, the RBF kernel beats the NTK", test: exceeds, paired: true}
