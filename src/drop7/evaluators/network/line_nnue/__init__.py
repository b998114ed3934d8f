"""An NNUE over the 14 lines of the board, which predicts discounted survival."""
