"""Reviewing a data set: the stored decisions, the queue, repairs, the audit, and decisions as CSV."""
