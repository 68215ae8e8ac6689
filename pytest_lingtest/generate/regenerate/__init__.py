"""Brings case files up to date with a spec, and keeps what people and calibration wrote."""
