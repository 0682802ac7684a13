"""The book's machinery: experiments and their records, verdicts, figures and benchmarks."""
