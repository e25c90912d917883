"""Kotlin functions as a catalogue."""

from pathlib import Path

import pytest
from helpers import read
from hypothesis import given
from hypothesis import strategies as st

import droidcall
from droidcall.models.shipping.kotlin_classes import literal
from droidcall.reading.catalogs.entries import read_catalog, read_code

NOTES = """@file:Suppress(
    "unused",
)
package org.example.notes

import androidx.appfunctions.AppFunctionContext

enum class Shelf(val code: Int) { HOME(1), `AT WORK`(2); fun next() = 1 }
typealias NoteId = String

/** @property pinned Whether it stays on top. */
@AppFunctionSerializable(isDescribedByKDoc = true)
data class Draft(
    /** The heading. */
    val title: String,
    val pinned: Boolean = false,
)

class Notes @Inject constructor(private val store: Store) {
    /**
     * Save a note on a [Shelf].
     *
     * @param context Given by the system.
     * @param draft What to
     *   save.
     * @param shelf Where.
     * @param due When.
     * @param tone How it is shown.
     * @return The new note's id.
     * @throws Full If there is no room.
     */
    @AppFunction(isDescribedByKDoc = true)
    // Not a KDoc.
    suspend fun saveNote(
        context: AppFunctionContext,
        draft: Draft,
        shelf: Shelf = Shelf.HOME,
        due: java.time.LocalDateTime? = null,
        @AppFunctionStringValueConstraint(enumValues = [CALM, "loud"]) tone: String = pick(),
    ): NoteId = withContext(io) { store.add(draft) }

    fun helper(a: Int) = a

    companion object { const val CALM = "calm" }
}
"""


def extracted(text):
    Path("App.kt").write_text(text, encoding="utf-8")
    return read_code(Path("App.kt"))


def schema_of(parameter, more=""):
    extraction = extracted(f"{more}\n/** F.\n * @param a A. */\nfun f({parameter}) {{}}")
    schema = read_catalog("App.kt")[0].properties["a"]
    undescribed = {key: value for key, value in schema.items() if key != "description"}
    return undescribed, extraction.warnings


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_an_app_function_is_read_with_its_kdoc_and_types(run, start, newline):
    Path("Notes.kt").write_bytes((start + NOTES).replace("\n", newline).encode())
    assert run("extract", "Notes.kt", "--out", "api.jsonl").err == (
        "warning: Notes.kt, line 32, saveNote: the default of `tone` is left out. "
        "Write it as a literal.\n"
    )
    (entry,), (tool,) = read("api.jsonl"), read_catalog("api.jsonl")
    assert (tool.name, tool.description) == ("saveNote", "Save a note on a Shelf.")
    assert entry["returns"] == {"description": "The new note's id.", "type": "str"}
    assert tool.required == ["draft"]
    assert tool.properties == {
        "draft": {
            "type": "object",
            "description": "What to save.",
            "properties": {
                "title": {"type": "string", "description": "The heading."},
                "pinned": {
                    "type": "boolean",
                    "description": "Whether it stays on top.",
                    "default": False,
                },
            },
            "required": ["title"],
        },
        "shelf": {
            "type": "string",
            "enum": ["HOME", "AT WORK"],
            "description": "Where.",
            "default": "HOME",
        },
        "due": {
            "type": ["string", "null"],
            "format": "date-time",
            "description": "When.",
            "default": None,
        },
        "tone": {"type": "string", "enum": ["calm", "loud"], "description": "How it is shown."},
    }


@pytest.mark.parametrize(
    "mark",
    [
        '@Tool(description = "Dim a lamp.")',
        '@com.google.ai.edge.litertlm.Tool("Dim " + "a $WHAT.")',
        '@Tool(\n  description = """\n    Dim a ${WHAT}.\n""".trimIndent(),\n)',
        '/** Dim a lamp. */\n@Suppress("unused") @AppFunction',
    ],
)
@pytest.mark.parametrize("around", ["%s", "class Lamps : ToolSet {\n%s\n}", "object A { %s }"])
def test_a_tool_is_described_by_its_annotations(mark, around):
    dim = f'{mark}\nfun dim(@ToolParam(description = "How far.") level: Int) {{ }}'
    extraction = extracted(f'const val WHAT = "lamp"\n{around % dim}\nfun unmarked() = 1')
    level = {"description": "How far.", "type": "int", "required": True}
    assert extraction.entries == [
        {"name": "dim", "description": "Dim a lamp.", "arguments": {"level": level}}
    ]
    assert extraction.warnings == []


WHOLE, TEXT = {"type": "integer"}, {"type": "string"}
DAY = TEXT | {"enum": "MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY".split()}


@pytest.mark.parametrize(
    ("parameter", "schema"),
    [
        ("a: Long = -1_000L", WHOLE | {"default": -1000}),
        ("a: Float = .5f", {"type": "number", "default": 0.5}),
        ("a: Set<Int> = setOf(0x10, 2)", {"type": "array", "items": WHOLE, "default": [16, 2]}),
        ("vararg a: Int", {"type": "array", "items": WHOLE}),
        ("a: Map<String, Int>", {"type": "object", "additionalProperties": WHOLE}),
        ("@IntRange(from = 1, to = 9) a: Int", WHOLE | {"minimum": 1, "maximum": 9}),
        ("@IntRange(to = 9) a: Int", WHOLE | {"maximum": 9}),
        ("@IntRange(1) a: IntArray", {"type": "array", "items": WHOLE | {"minimum": 1}}),
        (
            "@AppFunctionIntValueConstraint([1]) a: Int?",
            {"type": ["integer", "null"], "enum": [1, None]},
        ),
        ("a: Id", WHOLE),
        ("a: UByte", WHOLE | {"minimum": 0}),
        (
            "a: Set<DayOfWeek> = setOf(java.time.DayOfWeek.FRIDAY)",
            {"type": "array", "items": DAY, "default": ["FRIDAY"]},
        ),
        (
            "@FloatRange(-1.0, 1.0, true, false) a: Float",
            {"type": "number", "minimum": -1, "exclusiveMaximum": 1},
        ),
        (
            "@FloatRange(fromInclusive = false, from = 2.5) a: Double",
            {"type": "number", "exclusiveMinimum": 2.5},
        ),
        ("@Size(4) a: String", TEXT | {"minLength": 4, "maxLength": 4}),
        ("@param:Size(min = 2L) a: List<String>", {"type": "array", "items": TEXT, "minItems": 2}),
        (
            "@[Size(max = 3) IntRange(from = 1)] a: IntArray",
            {"type": "array", "items": WHOLE | {"minimum": 1}, "maxItems": 3},
        ),
    ],
)
def test_a_parameter_gets_its_schema(parameter, schema):
    assert schema_of(parameter, "@JvmInline\nvalue class Id(val number: Int)") == (schema, [])


@pytest.mark.parametrize(
    ("parameter", "more", "warning"),
    [
        ("a: Bitmap", "", "`a` accepts anything for Bitmap"),
        ("a: (Int) -> kotlin.String", "", "accepts anything"),
        ("a: List<*>", "", "accepts anything for *"),
        ("a: Tree", "class Tree(val left: Tree?)", "`left` accepts anything for Tree"),
        ("a: Shape", "sealed class Shape(val sides: Int)", "accepts anything for Shape"),
        (
            "a: Mode",
            "object A { enum class Mode { X } }\nobject B { enum class Mode { Y } }",
            "Mode",
        ),
        ("@IntRange(to = MOST) a: Int", "", "a limit of `a` is left out"),
        ("@IntRange(to = Other.MOST) a: Int", "const val MOST = 3", "a limit of `a` is left out"),
        ("@IntRange(to = MOST) a: Int", "val MOST: Int = MOST", "a limit of `a` is left out"),
        ("@Size(multiple = 2) a: IntArray", "", "`multiple` of @Size"),
        ("@Positive a: Int", "", "@Positive of `a` is left out"),
        ("a: List<@Size(2) String>", "", "within the type of `a`"),
        ("a: @IntRange(from = 2) Int", "", "within the type of `a`"),
        ("a: Map<Int, Int>", "", "any text as a key"),
        ("a: Int = Limits.TOP", "enum class Shelf { TOP }", "the default of `a` is left out"),
        ("a: Duration", "import org.music.Duration", "accepts anything for Duration"),
        ("a: Context", "import org.chat.Context", "accepts anything for Context"),
        ("a: Odd", "class Odd(val n: Int) {\n init { require(n > 0) }\n}", "`init` of Odd"),
        ("a: Side", 'enum class Side { @SerialName("l") LEFT }', "@SerialName in Side"),
        ("a: Int, b: Int", "", "`b` is undocumented"),
    ],
)
def test_what_it_cannot_type_gets_a_warning(parameter, more, warning):
    (message,) = schema_of(parameter, more)[1]
    assert (message.startswith("App.kt, line "), warning in message) == (True, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fun a() {}\n\nfun b(c: Int, {}\n", "can't be read as Kotlin"),
        ("private fun a() {}", "has no @AppFunction"),
        ("@AppFunction(false) fun a() {}\nfun b() {}", "that is enabled"),
        ("fun a() {}\nfun a(b: Int) {}", "line 2, a: a model can't tell it from App.kt, line 1"),
    ],
)
def test_a_file_without_clear_functions_is_refused(run, text, cause):
    Path("App.kt").write_text(text)
    assert cause in run("extract", "App.kt", "--out", "api.jsonl", status=2).err


@given(st.text(min_size=1, max_size=20))
def test_any_text_that_we_write_as_kotlin_is_read_back(text):
    extraction = extracted(f"class A {{\n@Tool(description = {literal(text)})\nfun f() {{}}\n}}")
    assert extraction.entries[0]["description"] == text


@pytest.mark.parametrize(
    ("header", "arguments", "warnings"),
    [
        ("import android.content.Context", [], 0),
        ("import android.content.*", [], 0),
        ("import android.content.Context\nobject Chat { class Context(val id: Int) }", [], 0),
        ("", [], 1),
        ("enum class Context { HOME, WORK }", ["where"], 0),
    ],
)
def test_only_androids_context_is_left_out(header, arguments, warnings):
    extraction = extracted(
        f"{header}\n/** Go.\n * @param where W. */\nfun go(where: Context?) {{}}"
    )
    assert list(extraction.entries[0]["arguments"]) == arguments
    assert len(extraction.warnings) == warnings


@pytest.mark.parametrize(
    ("start", "names", "warning"),
    [
        ("@AppFunction(isEnabled = SHIPPED) fun ", ["ring"], "it is disabled"),
        ("@Exposed(false) fun ", ["ring"], "it is disabled"),
        ("@AppFunction(isEnabled = BuildConfig.DEBUG) fun ", ["ring", "mute"], "may be disabled"),
        ('@Deprecated("Old") @AppFunction fun ', ["ring", "mute"], "deprecated"),
        ("@AppFunction fun Bell.", ["ring", "mute"], "its receiver is left out"),
    ],
)
def test_a_function_that_cannot_simply_be_called_gets_a_warning(start, names, warning):
    extraction = extracted(
        "import androidx.appfunctions.AppFunction as Exposed\nconst val SHIPPED = false\n"
        f"/** Ring. */\n@AppFunction fun ring() {{}}\n/** Mute. */\n{start}mute() {{}}"
    )
    (message,) = extraction.warnings
    assert ([entry["name"] for entry in extraction.entries], warning in message) == (names, True)


def test_files_are_read_together_and_names_follow_their_imports(run):
    files = {
        "Oven.kt": """package app
import app.model.Program
import app.fan.Mode as Fan
private const val HOTTEST = 90
/** Bake.
 * @param program P.
 * @param fan F.
 * @param warm W. */
@AppFunction fun bake(program: Program, fan: Fan = Fan.LOW, warm: Int = HOTTEST) {}""",
        "Program.kt": """package app.model
class Program(val mode: Mode, @IntRange(to = Limits.HOTTEST) val heat: Int)
class Limits {\n companion object {\n const val HOTTEST = 250\n }\n}
enum class Mode { GRILL }
fun helper() {}""",
        "Fan.kt": "package app.fan\nenum class Mode { LOW }",
        "Other.kt": "package app\nprivate const val HOTTEST = 1",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    assert run("extract", *files, "--out", "api.jsonl").err == ""
    (tool,) = read_catalog("api.jsonl")
    assert tool.properties["program"]["properties"] == {
        "mode": TEXT | {"enum": ["GRILL"]},
        "heat": WHOLE | {"maximum": 250},
    }
    assert tool.properties["fan"] == TEXT | {"enum": ["LOW"], "default": "LOW", "description": "F."}
    assert tool.properties["warm"]["default"] == 90
    droidcall.extract(list(reversed(files)), "again.jsonl")
    assert read("again.jsonl") == read("api.jsonl")


@pytest.mark.parametrize(
    ("imported", "mark", "names"),
    [
        ("com.google.ai.edge.litertlm.Tool", "@Tool", ["set_u_r_l2", "first_name"]),
        ("com.google.ai.edge.litertlm.*", "@Tool", ["set_u_r_l2", "first_name"]),
        ("dev.langchain4j.agent.tool.Tool", "@Tool", ["setURL2", "firstName"]),
        ("androidx.appfunctions.AppFunction", "@AppFunction", ["setURL2", "firstName"]),
    ],
)
def test_a_tool_of_litert_has_the_names_that_its_runtime_shows(imported, mark, names):
    code = f"import {imported}\nclass A {{\n{mark}\nfun setURL2(firstName: String) {{}}\n}}"
    (entry,) = extracted(code).entries
    assert [entry["name"], *entry["arguments"]] == names
