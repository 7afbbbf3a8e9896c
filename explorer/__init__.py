"""Face Explorer: synthetic faces of every age and race, for testing face recognition.

The Python interface is `explorer.api`.
"""

__version__ = "0.3.0"
