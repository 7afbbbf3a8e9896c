"""Face recognisers, and the quality score that rests on one."""
