"""The learners. They know no database and print nothing."""
