# Several claims can fail for one reason. A claim's `defect` names that reason here.
orthogonality: FreD's theory needs an orthogonal transform, and does not say so.
size: The second paper's theorem on how many points are enough does not hold.
privacy: The second paper's distilled sets are not differentially private.
