"""Reviewing a data set: the queue, its pictures, repairs, the audit, and decisions as CSV."""
