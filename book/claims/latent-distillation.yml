# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: L5
  section: Figure 1
  claim: Decoded inducing points look like samples of the data.
  rule: Their median distance to the nearest training image is at most a quarter above a test image's. The mirror-image limit was added after the run, since blur passes that one.
  parts:
    mnist: {says: "Distance ratio on MNIST", test: at_most, paper: 1.25}
    cifar10: {says: "Distance ratio on CIFAR-10", test: at_most, paper: 1.25}
    sharp: {says: "They are not mere blur: the smaller of the two ratios", test: at_least, paper: 0.8}
- id: L6
  section: Figure 2
  claim: The points cover the classes and carry uncertainty.
  rule: Every class gets points, and the variance is higher on errors.
  parts:
    hundred: {says: "Classes covered by 100 points", test: at_least, paper: 10}
    ten: {says: "Classes covered by 10 points (roughly all)", test: at_least, paper: 8}
    variance: {says: "The variance ranks errors above correct answers more often than chance", test: exceeds}
- id: L16
  section: "6.1"
  claim: All three image sets are 60,000 grey images of 28 × 28.
  misprint: true
  rule: They are counted.
  figures: {train: 50000, test: 10000, shape: [1, 28, 28]}
  parts:
    shapes: {says: "Sets that are not 28 × 28 and grey", test: exact}
    sizes: {says: "Sets that are not 50,000 training and 10,000 test images", test: exact}
- id: L18
  section: Table 1, left
  claim: Networks trained on the distilled sets reach the listed accuracies.
  rule: Ours reach them, to two standard errors.
  parts:
    mnist_50: {says: "MNIST, 50 points, 32 dimensions", test: at_least, paper: 88.4}
    mnist_100: {says: "MNIST, 100 points, 32 dimensions", test: at_least, paper: 90.2}
    mnist_100_wide: {says: "MNIST, 100 points, 64 dimensions", test: at_least, paper: 91.6}
    fashion_50: {says: "Fashion-MNIST, 50 points, 32 dimensions", test: at_least, paper: 30.2}
    fashion_100: {says: "Fashion-MNIST, 100 points, 32 dimensions", test: at_least, paper: 80.2}
    fashion_100_wide: {says: "Fashion-MNIST, 100 points, 64 dimensions", test: at_least, paper: 82.2}
    cifar10_50: {says: "CIFAR-10, 50 points, 32 dimensions", test: at_least, paper: 30.2}
    cifar10_100: {says: "CIFAR-10, 100 points, 32 dimensions", test: at_least, paper: 32.6}
- id: L19
  section: Table 1, right
  claim: The GP reaches the listed accuracies.
  rule: Ours reach them, to two standard errors. The table names no latent size; we use 32.
  parts:
    mnist_50: {says: "MNIST, 50 points", test: at_least, paper: 90.1}
    mnist_100: {says: "MNIST, 100 points", test: at_least, paper: 93.7}
    fashion_50: {says: "Fashion-MNIST, 50 points", test: at_least, paper: 62.4}
    fashion_100: {says: "Fashion-MNIST, 100 points", test: at_least, paper: 83.6}
    cifar10_50: {says: "CIFAR-10, 50 points", test: at_least, paper: 56.5}
    cifar10_100: {says: "CIFAR-10, 100 points", test: at_least, paper: 62.4}
- id: L20
  section: Table 1
  claim: GP distillation in pixel space fails on images.
  rule: With a lengthscale scaled to the data, its network is at most five points above the table's.
  parts:
    mnist: {says: "MNIST, 100 points", test: at_most, paper: 31.2, within: 5}
    cifar10: {says: "CIFAR-10, 100 points", test: at_most, paper: 9.4, within: 5}
- id: L21
  section: Table 1, caption
  claim: Latent distillation is more accurate than KIP on MNIST and Fashion-MNIST.
  rule: The table is read, and KIP is rerun.
  figures:
    kip: # 100 points; latent distillation's figures are the parts of L18 and L19
      mnist: {gp: 96.6, network: 88.9}
      fashion: {gp: 87.6, network: 86.8}
      cifar10: {gp: 40.5, network: 36.2}
    kip_notebook: {start: 24.3, end: 46.7} # KIP's own notebook: CIFAR-10, 100 images, 300 steps
  parts:
    table: {says: "Of the table's four comparisons, those that KIP wins", test: exact}
    mnist_gp: {says: "Rerun: the kernel model on MNIST", test: exceeds}
    fashion_gp: {says: "Rerun: the kernel model on Fashion-MNIST", test: exceeds}
    mnist_network: {says: "Rerun: the network on MNIST", test: exceeds}
    fashion_network: {says: "Rerun: the network on Fashion-MNIST", test: exceeds}
