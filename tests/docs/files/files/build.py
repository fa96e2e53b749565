from pathlib import Path

Path("built.txt").write_text(Path("source.txt").read_text().upper())
