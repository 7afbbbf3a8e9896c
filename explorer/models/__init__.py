"""The neural networks, and the store that downloads and checks them."""
