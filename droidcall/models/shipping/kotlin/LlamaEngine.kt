package com.example.assistant

import java.io.File
import java.io.FileNotFoundException
import java.nio.ByteBuffer
import kotlin.math.exp

/**
 * Runs `model.gguf` in llama.cpp, through `cpp/llama_jni.cpp`. Close it to free the model.
 *
 * @param contextTokens The room for a prompt and its reply together.
 * @throws java.io.IOException if the file is missing, or is no model.
 */
class LlamaEngine(
    modelPath: String,
    private val contextTokens: Int = 2048,
    private val replyTokens: Int = 512,
    threads: Int = minOf(4, Runtime.getRuntime().availableProcessors()),
) : Engine {
    private var handle: Long

    @Volatile
    private var running: Cancellation? = null

    /** How many tokens of the last prompt were still in the cache from the one before. */
    internal var reusedTokens = 0
        private set

    init {
        require(replyTokens in 1 until contextTokens) { "replyTokens must be positive, and below contextTokens." }
        if (!File(modelPath).isFile) {
            throw FileNotFoundException("There is no model at $modelPath. Copy model.gguf there.")
        }
        System.loadLibrary("assistant")
        handle = load(modelPath.toByteArray(), contextTokens, threads)
    }

    /** The tokens that the model reads for a prompt's text. */
    @Synchronized
    fun tokens(text: String): IntArray = tokenize(openHandle(), text.toByteArray())

    /** For a tagger: the last layer's vector of each token, one after the other. */
    @Synchronized
    internal fun vectors(tokens: IntArray): FloatArray = embed(openHandle(), tokens)

    @Synchronized
    override fun complete(prompt: Prompt): Completion {
        val tokens = tokens(prompt.text)
        val room = contextTokens - replyTokens
        if (tokens.size > room) {
            throw TooLongException(
                "The request is too long: its prompt has ${tokens.size} tokens, and there is room for $room. " +
                    "Shorten it, or raise contextTokens.",
            )
        }
        val outcome = DoubleArray(3)
        running = prompt.cancellation
        val text = try {
            String(generate(handle, tokens, prompt.grammar.toByteArray(), replyTokens, prompt.cancellation.flag, outcome))
        } finally {
            running = null
        }
        val (logProbability, hasEnded, reused) = outcome
        reusedTokens = reused.toInt()
        return Completion(text, exp(logProbability), isCutOff = hasEnded == 0.0)
    }

    /** Cancels a reply that is being written, and frees the model. */
    override fun close() {
        running?.cancel()
        synchronized(this) {
            if (handle != 0L) free(handle)
            handle = 0
        }
    }

    private fun openHandle(): Long {
        check(handle != 0L) { "This engine is closed. Make a new one." }
        return handle
    }

    // Text crosses as bytes, since JNI's own strings are not UTF-8 for emoji.
    private external fun load(path: ByteArray, contextTokens: Int, threads: Int): Long

    private external fun tokenize(handle: Long, text: ByteArray): IntArray

    private external fun generate(
        handle: Long,
        prompt: IntArray,
        grammar: ByteArray,
        mostTokens: Int,
        isCancelled: ByteBuffer,
        outcome: DoubleArray,
    ): ByteArray

    private external fun embed(handle: Long, tokens: IntArray): FloatArray

    private external fun free(handle: Long)
}
