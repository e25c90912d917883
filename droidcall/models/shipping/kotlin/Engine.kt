package com.example.assistant

import java.nio.ByteBuffer

/** Runs the model. It must decode greedily, and no prompt may change the reply to a later one. */
interface Engine : AutoCloseable {
    /** @throws TooLongException if the prompt leaves no room for a reply. */
    fun complete(prompt: Prompt): Completion

    override fun close() {}
}

/**
 * @property text The whole prompt, to be tokenized with special tokens parsed and no BOS added.
 * @property grammar The GBNF of a reply.
 * @property system The system text, for a runtime that applies the chat template itself. It may be empty.
 * @property turns For such a runtime too: the user's words and the model's in turn, the user's first and last.
 * @property cancellation Once it is cancelled, nobody wants the reply, so an engine may return any at once.
 */
class Prompt(
    val text: String,
    val grammar: String,
    val system: String,
    val turns: List<String>,
    val cancellation: Cancellation = Cancellation(),
)

/** A flag that any thread may set, and that native code can read while it runs. */
class Cancellation {
    internal val flag: ByteBuffer = ByteBuffer.allocateDirect(1)

    @Volatile
    var isCancelled = false
        private set

    fun cancel() {
        isCancelled = true
        flag.put(0, 1)
    }
}

/** @property confidence The probability that the model writes just this text, before any grammar. */
class Completion(val text: String, val confidence: Double? = null, val isCutOff: Boolean = false)

class TooLongException(message: String) : IllegalArgumentException(message)
