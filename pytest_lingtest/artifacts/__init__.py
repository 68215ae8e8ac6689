"""The other files that users keep: reports, analyses, plans, diagnoses and the health history."""
