"""The Gradio app: a folder for each tab."""

import os

# Read when Gradio and the hub's client are imported.
os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
