print(sum(number for number in range(int(input()))))
