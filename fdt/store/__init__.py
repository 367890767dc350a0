"""One schema per set: its rows, statistics, models, decisions and rulings."""
