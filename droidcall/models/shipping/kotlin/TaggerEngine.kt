package com.example.assistant

import java.io.File
import java.text.Normalizer
import org.json.JSONObject

/**
 * Runs a tagger: its `model.gguf` in llama.cpp, and the `heads.json` and `heads.bin` that lie beside
 * it. Close it to free the model.
 *
 * @throws java.io.IOException if one of the files is missing or damaged.
 */
class TaggerEngine(
    modelPath: String,
    threads: Int = minOf(4, Runtime.getRuntime().availableProcessors()),
) : Engine {
    private val heads = Heads(File(modelPath).parentFile)
    private val encoder = LlamaEngine(modelPath, heads.mostTokens, replyTokens = 1, threads = threads)

    /** It reads only the user's turns, which say all that its own replies did. */
    override fun complete(prompt: Prompt): Completion {
        val turns = prompt.turns.filterIndexed { place, _ -> place % 2 == 0 }
        val words = heads.wordsIn(turns)
        if (words.isEmpty()) return Completion("[]", 1.0)
        val outputs = featuresOf(words).zip(vectorsOf(words), heads::outputs)
        val decoder = Decoder(turns, words, outputs, heads)
        val text = written(decoder.calls())
        return Completion(text, decoder.confidence)
    }

    override fun close() = encoder.close()

    /** Each word is tokenized alone, since llama.cpp does not tell where a token stands. */
    private fun tokensOf(word: Word): List<Int> {
        if (word.text.isEmpty()) return listOf(heads.separatorToken)
        // llama.cpp drops an accent only where it is one character with its letter.
        val composed = Normalizer.normalize(word.text, Normalizer.Form.NFC)
        return encoder.tokens(composed).toList().ifEmpty { listOf(heads.unknownToken) }
    }

    /** For each word, the mean of its tokens' vectors. */
    private fun vectorsOf(words: List<Word>): List<DoubleArray> {
        val pieces = words.map { tokensOf(it) }
        val tokens = listOf(heads.firstToken) + pieces.flatten() + heads.separatorToken
        if (tokens.size > heads.mostTokens) {
            throw TooLongException(
                "The request has ${tokens.size} tokens, and the encoder reads ${heads.mostTokens}. Say it in fewer words.",
            )
        }
        val states = encoder.vectors(tokens.toIntArray())
        check(states.size == tokens.size * heads.width) { "The heads are those of another model. Copy all three files again." }
        return pieces.runningFold(1) { start, own -> start + own.size }.zipWithNext { start, end ->
            DoubleArray(heads.width) { place -> (start until end).sumOf { states[it * heads.width + place].toDouble() } / (end - start) }
        }
    }

    /** As JSON. org.json's own objects may lose the order of the arguments. */
    private fun written(value: Any?): String = when (value) {
        is String -> JSONObject.quote(value)
        is List<*> -> value.joinToString(",", "[", "]") { written(it) }
        is Map<*, *> -> value.entries.joinToString(",", "{", "}") { "${written(it.key)}:${written(it.value)}" }
        else -> "$value"
    }
}
