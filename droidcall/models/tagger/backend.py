"""A tagger as a model like any other: it is asked a dialogue, and replies with a JSON list."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from droidcall.core.errors import require
from droidcall.core.syntax.app import SYNTAX
from droidcall.core.tokenizers import load_tokenizer, loading
from droidcall.models.inference.exchange import Reply, Request
from droidcall.models.inference.weights import best_device
from droidcall.models.tagger.decode import Decoder, outputs_of
from droidcall.models.tagger.heads import Floats, Tokens, load_heads
from droidcall.models.tagger.words import tokens_of, words_in


class Encoder(Protocol):
    """A sentence encoder, in torch or in a phone's runtime."""

    def tokenize(self, word: str) -> Sequence[int]:
        """The tokens of one word, without any that open or close a text."""

    def embed(self, tokens: list[int]) -> Floats:
        """The last layer's vector of each token."""


class TorchEncoder:
    """An encoder from the Hub or from a folder."""

    def __init__(self, name: str, trust_remote_code: bool = False) -> None:
        self._torch = require("torch", "local")
        self.tokenizer = load_tokenizer(name, None, trust_remote_code)
        with loading(name):
            self.model: Any = require("transformers", "local").AutoModel.from_pretrained(
                name, dtype="float32", trust_remote_code=trust_remote_code
            )
        self.model.to(best_device()).eval()
        self._tokens_of_word = cache(self.tokenizer.encode)

    def special_tokens(self) -> Tokens:
        """What a client must know to make this encoder's input."""
        tokenizer = self.tokenizer
        most = min(tokenizer.model_max_length, self.model.config.max_position_embeddings)
        return Tokens(tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.unk_token_id, most)

    def tokenize(self, word: str) -> Sequence[int]:
        """The tokens of one word."""
        tokens: list[int] = self._tokens_of_word(word, add_special_tokens=False, verbose=False)
        return tokens

    def embed(self, tokens: list[int]) -> Floats:
        """The last layer's vector of each token."""
        with self._torch.inference_mode():
            states = self.model(self._torch.tensor([tokens], device=self.model.device))
        vectors: Floats = states.last_hidden_state[0].cpu().numpy()
        return vectors


class Tagger:
    """The backend. It reads only the user's turns, which say all that its own replies did."""

    def __init__(self, folder: Path, encoder: Encoder) -> None:
        self._heads, self._weights = load_heads(folder)
        self._encoder = encoder

    def complete(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        """Each request's index and reply."""
        for index, request in enumerate(requests):
            messages = [message for message in request.messages if message["role"] == "user"]
            yield index, self._reply([message["content"] for message in messages])

    def _reply(self, turns: list[str]) -> Reply:
        heads = self._heads
        words = words_in(turns, heads.word)
        if not words:
            return Reply(SYNTAX.write([]), confidence=1.0)
        tokens, word_of_token = tokens_of(words, self._encoder.tokenize, heads.tokens)
        if len(tokens) > heads.tokens.most:
            cause = f"The request has {len(tokens):,} tokens, and the encoder reads"
            return Reply(error=f"{cause} {heads.tokens.most}. Say it in fewer words.")
        vectors = np.zeros((len(words), heads.width), np.float32)
        np.add.at(vectors, word_of_token, self._encoder.embed(tokens)[1:-1])
        vectors /= np.bincount(word_of_token)[:, None]
        decoder = Decoder(turns, words, outputs_of(words, vectors, heads, self._weights), heads)
        text = SYNTAX.write(decoder.calls())
        return Reply(text, tokens=len(tokens), confidence=decoder.confidence)
