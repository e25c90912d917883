// Runs the client on the jobs in a JSON file, and prints what it saw as JSON. jvm.py starts it.
package com.example.assistant

import java.io.File
import java.time.LocalDateTime
import java.time.LocalTime
import java.time.ZoneOffset
import java.time.format.DateTimeFormatter
import java.time.temporal.Temporal
import org.json.JSONArray
import org.json.JSONObject

private fun json(value: Any?): Any = when (value) {
    null -> JSONObject.NULL
    is String, is Number, is Boolean -> value
    is LocalDateTime -> value.format(DateTimeFormatter.ISO_LOCAL_DATE_TIME)
    is LocalTime -> value.format(DateTimeFormatter.ISO_LOCAL_TIME)
    is Temporal -> "$value"
    is List<*> -> JSONArray(value.map(::json))
    is Map<*, *> -> JSONObject(value.entries.associate { "${it.key}" to json(it.value) })
    else -> {
        val fields = value.javaClass.declaredFields.filter { !java.lang.reflect.Modifier.isStatic(it.modifiers) }
        val members = fields.associate { it.isAccessible = true; it.name to it.get(value) }.filterValues { it != null }
        json(if (value is Enum<*>) members["value"] else members)
    }
}

private fun shown(call: Call) = mapOf("name" to call.javaClass.simpleName, "arguments" to call)

private fun thrown(work: () -> Any?) = runCatching(work).getOrElse { "${it.javaClass.simpleName}: ${it.message}" }

private fun talk(job: Map<*, *>): List<Any?> {
    val script = (job["script"] as List<*>?)?.iterator()
    val llama = (job["model"] as String?)?.let { LlamaEngine(it, replyTokens = (job["replyTokens"] ?: 512) as Int) }
    val tagger = (job["tagger"] as String?)?.let { TaggerEngine(it, threads = 1) }
    val prompts = mutableListOf<String>()
    val engine = object : Engine {
        override fun complete(prompt: Prompt): Completion {
            prompts += prompt.text
            val turns = prompt.turns.filterIndexed { place, _ -> place % 2 == 0 }.joinToString(" / ")
            (job["replies"] as Map<*, *>?)?.let { return Completion(it[turns] as String? ?: "[]") }
            return (llama ?: tagger)?.complete(prompt) ?: Completion(script!!.next() as String, 0.875)
        }

        override fun close() {
            llama?.close()
            tagger?.close()
        }
    }
    var paused = 0L
    val seen = Assistant(engine) { LocalDateTime.parse(job["now"] as String).plusSeconds(paused).atZone(ZoneOffset.ofHours(1)) }.use { assistant ->
        (job["dialogues"] as List<*>).flatMap { dialogue ->
            assistant.forget()
            (dialogue as List<*>).mapNotNull { words ->
                if (words is Int) return@mapNotNull null.also { paused += words }
                prompts.clear()
                val reply = assistant.hear(words as String)
                val results = (job["results"] as List<*>?)?.iterator()
                val performed = mutableListOf<Any?>()
                val failure = results?.let { thrown { (reply as Reply.Calls).perform { performed += shown(it); results.next() }; null } }
                mapOf(
                    "kind" to reply.javaClass.simpleName,
                    "reply" to reply.text,
                    "confidence" to reply.confidence,
                    "calls" to (reply as? Reply.Calls)?.calls.orEmpty().map(::shown),
                    "isCorrection" to (reply as? Reply.Calls)?.isCorrection,
                    "missing" to (reply as? Reply.Missing)?.parameters,
                    "function" to (reply as? Reply.Missing)?.function,
                    "values" to (reply as? Reply.Missing)?.values,
                    "dropsQuestion" to (reply as? Reply.Declined)?.dropsQuestion,
                    "cause" to ((reply as? Reply.Invalid)?.cause ?: failure),
                    "reused" to llama?.reusedTokens,
                    "performed" to performed,
                    "prompts" to prompts.toList(),
                    "tokens" to prompts.firstOrNull()?.let { llama?.tokens(it)?.toList() },
                )
            }
        }
    }
    llama?.close() // a second time
    return seen + listOfNotNull(llama?.let { thrown { it.tokens("a") } })
}

/** Stops a reply that would go on for minutes, and says what came of it. */
private fun interrupt(job: Map<*, *>): List<Any?> {
    val llama = LlamaEngine(job["model"] as String, contextTokens = 30000, replyTokens = 29000, threads = 1)
    val hasStarted = java.util.concurrent.CountDownLatch(1)
    val endless = object : Engine by llama {
        override fun complete(prompt: Prompt): Completion {
            hasStarted.countDown()
            return llama.complete(Prompt(prompt.text, "root ::= \"a\" root", "", prompt.turns, prompt.cancellation))
        }
    }
    val assistant = Assistant(endless)
    val heard = java.util.concurrent.FutureTask { assistant.hear("Go on.") }
    Thread(heard).apply { isDaemon = true }.start()
    hasStarted.await()
    Thread.sleep(200)
    val wasRunning = !heard.isDone
    if (job["interrupt"] == "close") assistant.close() else assistant.forget()
    val cause = (heard.get(20, java.util.concurrent.TimeUnit.SECONDS) as Reply.Invalid).cause
    val later = Prompt("Go on.", "root ::= \"b\"", "", emptyList())
    return listOf(wasRunning, cause, thrown { llama.complete(later).text })
}

private fun install(job: Map<*, *>): List<Any?> {
    val opened = mutableListOf<String>()
    val path = installModel(File("files")) { name -> File(job["install"] as String, name.substringAfter("/")).inputStream().also { opened += name } }
    return listOf(path, opened)
}

private fun carryOut(job: Map<*, *>) = when {
    "said" in job.keys -> resolve(job)
    "interrupt" in job.keys -> interrupt(job)
    "install" in job.keys -> install(job)
    else -> talk(job)
}

private fun resolve(case: Map<*, *>) =
    Times.resolve(case["said"] as String, (case["now"] as String?)?.let(LocalDateTime::parse), case["rule"] as String)

fun main(files: Array<String>) {
    val jobs = (parseJson(File(files[0]).readText()) as List<*>).map { it as Map<*, *> }
    File(files[1]).writeText("${json(jobs.map { thrown { carryOut(it) } })}")
}
