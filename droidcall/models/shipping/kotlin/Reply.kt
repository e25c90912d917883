package com.example.assistant

/** What the model made of the user's words. */
sealed class Reply(completion: Completion) {
    /** What the model wrote. In `compact`, a question or a refusal is in words for the user. */
    val text: String = completion.text

    /** From 0 to 1, or null if the engine does not tell. Let the user confirm below a threshold. */
    val confidence: Double? = completion.confidence

    /**
     * Checked calls, in the order in which to run them.
     *
     * @property isCorrection Whether they replace the calls of the last reply, as after "make it four".
     */
    class Calls internal constructor(
        completion: Completion,
        val calls: List<Call>,
        val isCorrection: Boolean,
        private val withResults: (List<Any?>) -> Call,
    ) : Reply(completion) {
        /**
         * Runs each call, and fills in the results that later ones wait for. A result is a text, a
         * number, a Boolean, or a List or Map of those. An exception from [run] stops the rest.
         *
         * @throws IllegalArgumentException if a result does not fit the parameter that takes it.
         */
        fun perform(run: (Call) -> Any?): List<Any?> =
            buildList { repeat(calls.size) { add(run(withResults(this))) } }

        override fun toString() = "Calls($calls)"
    }

    /**
     * Ask the user, and pass the answer to [Assistant.hear].
     *
     * @property parameters Their names in the catalogue, such as `guest.pin`. In `compact` this is
     *   empty, and [text] is the question.
     * @property calls The calls so far. In `compact` there are none.
     */
    class Missing internal constructor(
        completion: Completion,
        val parameters: List<String>,
        val calls: List<Unfinished>,
    ) : Reply(completion) {
        private val asking = calls.firstOrNull { it.lacksAValue }

        /** The function that lacks a value, by its name in the catalogue. If several do, it is the first. */
        val function: String? = asking?.function

        /** The values that it has so far. */
        val values: Map<String, Any?> = asking?.values.orEmpty()

        override fun toString() = "Missing($parameters)"
    }

    /** A call so far, by the names in the catalogue. A time is among its [values] once it is whole. */
    data class Unfinished(val function: String, val values: Map<String, Any?>, val lacksAValue: Boolean)

    /**
     * The model neither calls nor asks.
     *
     * @property dropsQuestion Whether a question was open, as before "never mind". That needs no apology.
     */
    class Declined internal constructor(completion: Completion, val dropsQuestion: Boolean) : Reply(completion) {
        override fun toString() = "Declined"
    }

    /** The request or the reply can't be used. [cause] is for a log, and may quote the user. */
    class Invalid internal constructor(completion: Completion, val cause: String) : Reply(completion) {
        override fun toString() = "Invalid($cause)"
    }
}
