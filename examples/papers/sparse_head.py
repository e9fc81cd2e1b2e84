"""The head of a learned sparse retriever, fused as in Sparton: the logits never reach memory."""

import tilewright as tw


@tw.kernel
def sparse_head(hidden, embeddings, bias, lengths, out, BV: tw.Const = 128, BS: tw.Const = 256, BK: tw.Const = 64):
    """out[b, word] is the greatest log1p(relu(logit)) of that word over the first `lengths[b]` tokens of text `b`."""
    texts, tokens, depth = hidden.shape
    for b, words in tw.grid(texts, tw.tiles(embeddings.shape[0], BV)):
        peak, length = tw.full((BV,), -tw.inf), lengths[b]
        for s in tw.tiles(tokens, BS):
            logits = tw.zeros((BV, BS))
            for k in tw.tiles(depth, BK):
                logits += embeddings[words, k] @ hidden[b, s, k].T
            peak = tw.maximum(peak, tw.where(s.index[None, :] < length, logits, -tw.inf).max(1))
        out[b, words] = tw.log1p(tw.maximum(peak + bias[words], 0))  # It is monotonic, so the maximum may come first.
