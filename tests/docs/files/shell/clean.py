import sys

sys.stdout.writelines(line.lower() for line in sys.stdin)  # TODO: drop blank lines
