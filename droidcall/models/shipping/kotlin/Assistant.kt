package com.example.assistant

import java.time.Instant
import java.time.ZonedDateTime
import java.time.format.DateTimeFormatter
import java.util.Locale
import java.util.concurrent.atomic.AtomicReference
import org.json.JSONException

/** Turns the user's words into checked calls. It runs no function. Closing it closes its engine. */
class Assistant(
    private val engine: Engine,
    private val present: () -> ZonedDateTime = { ZonedDateTime.now() },
) : AutoCloseable {
    /** A reply, with the turns that led to it: the user's and the model's in turn, up to its own. */
    private class Outcome(val reply: Reply, val turns: List<String>, val draft: Draft?, val isCorrection: Boolean)

    private var last: Outcome? = null // an open question, or calls that the user may still correct
    private var until = Instant.MIN

    // Each dialogue has its own. `forget` cancels it and starts the next, and so never waits for a reply.
    private val next = AtomicReference(Cancellation())
    private var dialogue = next.get()

    /** The reply to a request, or to the answer to a question. This blocks, so keep it off the main thread. */
    fun hear(words: String): Reply {
        val own = next.get()
        synchronized(this) {
            if (own !== dialogue) last = null
            dialogue = own
            val reply = if (own.isCancelled) null else replyTo(words)
            return reply?.takeUnless { own.isCancelled } ?: Reply.Invalid(Completion(""), "The request was cancelled.")
        }
    }

    private fun replyTo(words: String): Reply {
        val request = plain(words)
        if (request.isEmpty()) return Reply.Invalid(Completion(""), "The request is empty.")
        val now = present()
        val earlier = last?.takeIf { now.toInstant() <= until }
        last = null
        val outcome = when (earlier?.reply) {
            null -> ask(listOf(request), now)
            is Reply.Missing -> afterQuestion(earlier, request, now)
            else -> afterCalls(earlier, request, now)
        }
        val asks = outcome.reply is Reply.Missing
        if (asks || (outcome.reply is Reply.Calls && Trained.IS_AS_SAID)) {
            last = outcome
            until = now.toInstant().plusSeconds(if (asks) Trained.SECONDS_TO_ANSWER else Trained.SECONDS_TO_CORRECT)
        }
        return outcome.reply
    }

    /** The turn is first taken as the answer, since "coffee" might also be a request. */
    private fun afterQuestion(question: Outcome, request: String, now: ZonedDateTime): Outcome {
        val isCancel = Trained.cancel.matches(request)
        val answer = if (isCancel) null else ask(question.turns + request, now, question.isCorrection, isAfterQuestion = true)
        if (answer != null && (!Trained.IS_AS_SAID || goesOn(question, answer, request))) return answer
        val alone = ask(listOf(request), now, isAfterQuestion = true)
        // An invalid answer has the cause, such as a number out of bounds.
        return if (answer?.reply is Reply.Invalid && alone.reply is Reply.Declined) answer else alone
    }

    /** A turn such as "make it four" means nothing alone, or too little for a call. */
    private fun afterCalls(calls: Outcome, request: String, now: ZonedDateTime): Outcome {
        val alone = ask(listOf(request), now)
        val seemsPartial = alone.reply is Reply.Missing || Trained.amendment.matches(request)
        val isPartOfACall = seemsPartial && alone.draft?.names == calls.draft?.names
        if (alone.reply !is Reply.Declined && !isPartOfACall) return alone
        val again = ask(calls.turns + request, now, isCorrection = true)
        return if (again.draft?.written != alone.draft?.written && goesOn(calls, again, request)) again else alone
    }

    /** Whether a reply calls the same functions, changes a value, and invents no text. */
    private fun goesOn(earlier: Outcome, later: Outcome, request: String): Boolean {
        val (old, new) = (earlier.draft ?: return false) to (later.draft ?: return false)
        val said = letters(request).joinToString("")
        val oldWords = old.texts.flatMap(::letters)
        return new.names == old.names && new.written != old.written && new.texts.flatMap(::letters).all { it in oldWords || it in said }
    }

    /** The runs of letters. Digits and signs may be spelled out in speech, as in "at" for "@". */
    private fun letters(text: String) = Regex("\\p{L}+").findAll(text.lowercase()).map { it.value }.toList()

    /**
     * Drops an open question and the last calls, as when the user presses Cancel. It returns at once,
     * and a `hear` that is running gives [Reply.Invalid].
     */
    fun forget() = next.getAndSet(Cancellation()).cancel()

    override fun close() {
        forget()
        engine.close()
    }

    /** A special token in the user's words would end their turn, or start another's. */
    private tailrec fun plain(text: String): String {
        val without = Trained.specialTokens.fold(text) { rest, token -> rest.replace(token, " ") }
        return if (without == text) text.trim() else plain(without)
    }

    private fun ask(turns: List<String>, now: ZonedDateTime, isCorrection: Boolean = false, isAfterQuestion: Boolean = false): Outcome {
        var completion = Completion("")
        var draft: Draft? = null
        val reply = try {
            if (!dialogue.isCancelled) completion = engine.complete(prompt(turns, now))
            val read = draftIn(completion, now)
            val usable = when {
                read == null && completion.text.any { it in "?？؟" } -> Reply.Missing(completion, emptyList(), emptyList())
                read == null || read.names.isEmpty() -> Reply.Declined(completion, isAfterQuestion)
                read.missing.isNotEmpty() -> Reply.Missing(completion, read.missing, read.unfinished())
                else -> Reply.Calls(completion, read.calls(), isCorrection, read::next)
            }
            draft = read
            usable
        } catch (error: TooLongException) {
            Reply.Invalid(completion, error.message.orEmpty())
        } catch (error: Unfit) {
            Reply.Invalid(completion, error.message.orEmpty())
        } catch (error: IllegalStateException) {
            if (!dialogue.isCancelled) throw error
            Reply.Invalid(completion, "The engine was closed meanwhile.")
        } catch (error: JSONException) {
            Reply.Invalid(completion, "The reply is no JSON: ${error.message}")
        }
        return Outcome(reply, turns + plain(reply.text), draft, isCorrection)
    }

    private fun prompt(turns: List<String>, now: ZonedDateTime): Prompt {
        val blanks = mapOf("{{date}}" to "uuuu-MM-dd", "{{time}}" to "HH:mm:ss", "{{weekday}}" to "EEEE")
        fun filled(text: String) = blanks.entries.fold(text) { rest, (blank, pattern) ->
            rest.replace(blank, now.format(DateTimeFormatter.ofPattern(pattern, Locale.ENGLISH)))
        }
        val (opening, beforeModel, beforeUser, closing) = Trained.joints.map(::filled)
        val later = turns.drop(1).chunked(2) { (question, answer) -> beforeModel + question + beforeUser + answer }
        val text = opening + turns.first() + later.joinToString("") + closing
        return Prompt(text, Trained.grammar, filled(Trained.system), turns, dialogue)
    }

    /** A reply's calls, or null for words. */
    private fun draftIn(completion: Completion, now: ZonedDateTime): Draft? {
        val text = completion.text.trim()
        if (completion.isCutOff) throw Unfit("The reply was cut off.")
        if (text.isEmpty()) throw Unfit("The reply is empty.")
        return if (Trained.IS_AS_SAID || text.first() in "[{") Draft(parseJson(text), now) else null
    }
}
