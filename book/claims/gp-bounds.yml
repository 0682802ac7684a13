# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: L7
  section: "4"
  claim: With the RBF kernel, a polylogarithmic number of points suffices.
  rule: For Gaussian inputs, the m that guarantees a KL of one nat grows no faster than (log N)^d, to within a quarter.
  parts:
    one: {says: "Growth of m / log N from the least N to the greatest, d = 1", test: at_most, paper: 1.25}
    two: {says: "Growth of m / (log N)², d = 2", test: at_most, paper: 1.25}
- id: L8
  section: 4, Equation 1
  claim: A DPP start bounds the expected KL divergence as Equation 1 states.
  rule: The exact KL is compared with the bound, for labels drawn from the prior.
  parts:
    operator: {says: "Cases in which the KL exceeds the bound, with the operator's eigenvalues", test: exact}
    printed: {says: "The same, with the matrix's eigenvalues, as printed", test: exact}
    same: {says: "The printed bound is the one that the argument gives (largest ratio, less 1)", test: exact, within: 1}
- id: L9
  section: Lemma 1
  claim: Continuous kernels have polynomially decaying spectra.
  rule: One counterexample refutes it.
  parts:
    linear: {says: "Degrees below 20 at which the kernel 1 + x·x' has eigenvalue zero", test: exact}
    rbf: {says: "Change in the RBF kernel's log-log slope between low and high degrees", test: exact, within: 1}
- id: L10
  section: Lemma 2, Equations 3 and 9
  claim: NTK and Laplace spectra decay alike, at rate d in sorted order.
  defect: size
  rule: Both slopes are measured on the sphere.
  parts:
    alike: {says: "Largest gap between the two kernels' sorted rates", test: exact, within: 0.1}
    rate: {says: "Largest gap between the NTK's sorted rate and d", test: exact, within: 0.5}
- id: L11
  section: Theorem 1a-b
  claim: A power of N below the stated limit is enough points.
  defect: size
  rule: At the top of the stated range, a lower bound on the KL of any points must not grow with N.
  parts:
    enough: {says: "Increases of N that raise the least possible KL", test: exact}
- id: L12
  section: Theorem 1c, 5
  claim: N to the power (d-1)/(d+4) points are best, and the KL vanishes.
  defect: size
  rule: The KL and its lower bound are measured against N, and against twice as many points.
  parts:
    vanishes: {says: "Increases of N that raise the least possible KL", test: exact}
    best: {says: "Cases in which twice as many points give a lower KL", test: exact}
    exponent: {says: "Dimensions for which this exponent lies outside the theorem's own range", test: exact}
