# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: L7
  section: "4"
  claim: With the RBF kernel, a power of log N points is enough.
  answer:
    reproduced: "With the RBF kernel, the points needed grow no faster than a power of log N, in one and two dimensions over our range."
  rule: For Gaussian inputs, the m that guarantees a KL of one nat grows no faster than (log N)^d, to within a quarter.
  note: The theorem is that of Burt et al. We check only that a finite range of N agrees with it.
  parts:
    one: &slow
      says: In one dimension, m grows no faster than log N
      test: at_most
      paper: 1.25
      measure: the factor by which their ratio changes from the least N to the greatest
      repeats: samples
      printed: (log N)^d points
    two: {<<: *slow, says: "In two dimensions, m grows no faster than (log N)²"}
- id: L8
  section: 4, Equation 1
  claim: For points drawn from a DPP, the mean KL divergence is at most the bound of Equation 1.
  answer:
    reproduced: "The paper's upper bound on the KL holds in every case that we computed, but it has a spare factor N."
  rule: The exact KL is compared with the bound, for labels drawn from the prior.
  parts:
    printed:
      says: The printed bound holds
      test: exact
      measure: the number of cases above it
      printed: an upper bound
    operator:
      says: The bound also holds with the operator's eigenvalues
      test: exact
      measure: the number of cases above it
      added: true
    same:
      says: The printed bound is the one that the argument gives
      test: exact
      paper: 1
      within: 1
      measure: the largest ratio of the printed bound to that one
      added: true
- id: L9
  section: Lemma 1
  claim: The eigenvalues of a continuous kernel decay like a power.
  answer:
    misprint: "Not every continuous kernel has eigenvalues that decay like a power, so Lemma 1 is really an assumption."
  misprint: true
  rule: One counterexample shows it false.
  note: The slip is to call an assumption a lemma.
  parts:
    linear:
      says: No eigenvalue of the kernel 1 + x·x' is zero
      test: exact
      measure: the number of degrees below 20 with eigenvalue zero
      printed: none is zero
    rbf:
      says: The RBF kernel has one rate of decay
      test: exact
      within: 1
      measure: the change in its rate from low to high degrees
- id: L10
  section: Lemma 2
  claim: On the sphere, the eigenvalues of the NTK and the Laplace kernel decay at the same rate.
  answer:
    reproduced: "On the sphere, the eigenvalues of the NTK and of the Laplace kernel do decay at the same rate."
  rule: Both rates are fitted, in sorted order, over degrees 20 to 59.
  parts:
    alike:
      says: The two rates are equal
      test: exact
      within: 0.1
      measure: their largest difference
      printed: equal rates
- id: L10b
  section: Equations 3 and 9
  claim: In sorted order, the NTK's eigenvalues on the sphere decay at the rate d.
  answer:
    refuted: "The NTK's sorted eigenvalues on the sphere decay at about the rate d/(d − 1), and not d."
  defect: size
  rule: The rate is fitted over degrees 20 to 59.
  parts:
    rate:
      says: The sorted eigenvalues decay at the rate d
      test: exact
      within: 0.5
      measure: its largest distance from d
      printed: a distance of about 0
- id: L11
  section: Theorem 1a
  claim: A power of N in the stated range is enough points to approximate the exact posterior.
  answer:
    refuted: "With any number of points in the range of Theorem 1a, the KL provably grows with the data, even at the paper's own rate."
  defect: size
  rule: At the top of the range, the proved lower bound on the mean KL must not grow with N.
  parts:
    enough:
      says: At the NTK's measured rate, the KL can stay bounded
      test: exact
      measure: the power of N at which it provably grows, in the most favourable dimension,
      printed: a power of 0 or less
    own_rate:
      says: At the paper's own rate d, the KL can stay bounded
      test: exact
      measure: the power of N at which it provably grows, in the most favourable dimension,
- id: L12
  section: Theorem 1c, 5
  claim: With N to the power (d-1)/(d+4) points, the KL divergence vanishes.
  answer:
    refuted: "With the paper's recommended number of points, the KL does not vanish: at the NTK's measured rate it provably grows with the data."
  defect: size
  rule: At that size, the proved lower bound on the mean KL must not grow with N.
  note: The proof takes the NTK's rate as a premise, which we measure.
  parts:
    vanishes:
      says: The KL can stay bounded at that size
      test: exact
      measure: the power of N at which it provably grows, in the most favourable dimension,
      printed: a power of 0 or less
- id: L12b
  section: Theorem 1c
  claim: N to the power (d-1)/(d+4) points give the lowest KL divergence.
  answer:
    refuted: "The paper's recommended number of points does not give the lowest KL: twice as many do better in {best} of our {cases} cases."
  defect: size
  rule: The exact KL is compared with that of twice as many points.
  parts:
    best:
      says: Twice as many points do no better
      test: exact
      measure: the number of cases in which they do better
      printed: none does better
    exponent:
      says: This exponent lies in the theorem's own range
      test: exact
      measure: the number of dimensions in which it lies outside
      added: true
