print(sum(range(100_000)))
