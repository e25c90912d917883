// The native half of LlamaEngine.kt: greedy decoding with a grammar, and a tagger's vectors, over llama.h.

#include <jni.h>
#include <llama.h>

#ifdef NEEDS_DOTPROD
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

template <typename T> using Owned = std::unique_ptr<T, void (*)(T *)>;

struct Engine {
    Owned<llama_model> model{nullptr, llama_model_free};
    Owned<llama_context> context{nullptr, llama_free};  // after the model, so that it is freed first
    bool is_encoder = false;  // it gives vectors, and writes no text
    std::vector<llama_token> cached;  // those that the context has read

    const llama_vocab *vocab() const { return llama_model_get_vocab(model.get()); }
};

// llama.cpp tells why it failed only in its log.
thread_local std::string first_error;

void note_error(ggml_log_level level, const char *text, void *) {
    if (level != GGML_LOG_LEVEL_ERROR) return;
    if (first_error.empty()) first_error = text;
    std::fputs(text, stderr);
}

std::runtime_error failure(const std::string &what) {
    return std::runtime_error(what + ": " + first_error.substr(0, first_error.find('\n')));
}

// A C++ exception must not cross into the JVM.
template <typename Work> auto guarded(JNIEnv *env, const char *thrown, Work work) -> decltype(work()) {
    try {
        first_error.clear();
        return work();
    } catch (const std::exception &error) {
        std::string cause = error.what();  // ThrowNew takes no four-byte character
        std::replace_if(cause.begin(), cause.end(), [](unsigned char byte) { return byte > 127; }, '?');
        if (!env->ExceptionCheck()) env->ThrowNew(env->FindClass(thrown), cause.c_str());
        return {};
    }
}

std::string text_of(JNIEnv *env, jbyteArray bytes) {
    std::string text(env->GetArrayLength(bytes), '\0');
    env->GetByteArrayRegion(bytes, 0, text.size(), reinterpret_cast<jbyte *>(text.data()));
    return text;
}

std::vector<llama_token> tokens_of(JNIEnv *env, jintArray array) {
    std::vector<llama_token> tokens(env->GetArrayLength(array));
    env->GetIntArrayRegion(array, 0, tokens.size(), tokens.data());
    return tokens;
}

std::string metadata(const llama_model *model, const std::string &key) {
    char value[64] = "";
    llama_model_meta_val_str(model, key.c_str(), value, sizeof value);
    return value;
}

std::string piece_of(const llama_vocab *vocab, llama_token token) {
    std::string piece(-llama_token_to_piece(vocab, token, nullptr, 0, 0, true), '\0');
    llama_token_to_piece(vocab, token, piece.data(), piece.size(), 0, true);
    return piece;
}

llama_token best_allowed(llama_sampler *grammar, std::vector<llama_token_data> candidates) {
    llama_token_data_array array{candidates.data(), candidates.size(), -1, false};
    llama_sampler_apply(grammar, &array);
    auto best = std::max_element(array.data, array.data + array.size, [](auto &a, auto &b) { return a.logit < b.logit; });
    return best->logit == -INFINITY ? LLAMA_TOKEN_NULL : best->id;
}

// The likeliest token that the grammar allows. Asking it of every token is slow, and seldom needed.
llama_token choose(llama_sampler *grammar, const float *logits, int count) {
    llama_token best = std::max_element(logits, logits + count) - logits;
    if (best_allowed(grammar, {{best, logits[best], 0}}) == best) return best;
    std::vector<llama_token_data> all(count);
    for (llama_token token = 0; token < count; token++) all[token] = {token, logits[token], 0};
    best = best_allowed(grammar, std::move(all));
    if (best == LLAMA_TOKEN_NULL) throw std::runtime_error("The grammar allows no token of this model.");
    return best;
}

double log_probability(llama_token token, const float *logits, int count) {
    double highest = *std::max_element(logits, logits + count), sum = 0;
    for (int id = 0; id < count; id++) sum += std::exp(logits[id] - highest);
    return logits[token] - highest - std::log(sum);
}

jlong load(JNIEnv *env, jobject, jbyteArray path_bytes, jint context_tokens, jint threads) {
    return guarded(env, "java/io/IOException", [&] {
#ifdef NEEDS_DOTPROD
        if (!(getauxval(AT_HWCAP) & HWCAP_ASIMDDP)) throw std::runtime_error("This processor lacks dotprod. Build without GGML_CPU_ARM_ARCH.");
#endif
        auto engine = std::make_unique<Engine>();
        std::string path = text_of(env, path_bytes);
        llama_model_params on_cpu = llama_model_default_params();
        on_cpu.n_gpu_layers = 0;
        engine->model.reset(llama_model_load_from_file(path.c_str(), on_cpu));
        if (!engine->model) throw failure("llama.cpp can't load " + path);
        llama_context_params sizes = llama_context_default_params();
        sizes.n_ctx = sizes.n_batch = context_tokens;
        sizes.n_threads = sizes.n_threads_batch = threads;
        const llama_model *model = engine->model.get();
        engine->is_encoder = metadata(model, metadata(model, "general.architecture") + ".attention.causal") == "false";
        if (engine->is_encoder) {
            sizes.embeddings = true;
            sizes.pooling_type = LLAMA_POOLING_TYPE_NONE;
            sizes.n_ubatch = context_tokens;  // it reads all tokens at once
        }
        engine->context.reset(llama_init_from_model(engine->model.get(), sizes));
        if (!engine->context) throw failure("llama.cpp could not make a context, perhaps for too many contextTokens");
        return reinterpret_cast<jlong>(engine.release());
    });
}

jintArray tokenize(JNIEnv *env, jobject, jlong handle, jbyteArray text_bytes) {
    return guarded(env, "java/lang/IllegalStateException", [&] {
        const llama_vocab *vocab = reinterpret_cast<Engine *>(handle)->vocab();
        std::string text = text_of(env, text_bytes);
        // The chat template has written any BOS already.
        auto fill = [&](llama_token *tokens, int room) {
            return llama_tokenize(vocab, text.data(), text.size(), tokens, room, /*add_special=*/false, /*parse_special=*/true);
        };
        std::vector<llama_token> tokens(-fill(nullptr, 0));
        fill(tokens.data(), tokens.size());
        jintArray array = env->NewIntArray(tokens.size());
        if (array) env->SetIntArrayRegion(array, 0, tokens.size(), tokens.data());
        return array;
    });
}

// Keeps in the cache what this prompt shares with the last, and returns how many tokens that is.
size_t keep_shared_start(Engine &engine, const std::vector<llama_token> &prompt) {
    std::vector<llama_token> &cached = engine.cached;
    // The last token is always read again, for its logits.
    size_t shared = std::mismatch(cached.begin(), cached.end(), prompt.begin(), prompt.end() - 1).first - cached.begin();
    llama_memory_t memory = llama_get_memory(engine.context.get());
    if (!shared || !llama_memory_seq_rm(memory, 0, shared, -1)) {  // a recurrent model can't go back
        llama_memory_clear(memory, true);
        shared = 0;
    }
    cached.clear();  // until the reply has ended without a failure
    return shared;
}

bool is_set(void *flag) { return flag && *static_cast<volatile char *>(flag); }

// `outcome` gets the reply's log probability, 1 if the model ended the reply itself, and the number of
// tokens that were cached. Another thread may set the one byte of `is_cancelled`.
jbyteArray generate(JNIEnv *env, jobject, jlong handle, jintArray prompt, jbyteArray gbnf, jint most_tokens, jobject is_cancelled, jdoubleArray outcome) {
    return guarded(env, "java/lang/IllegalStateException", [&] {
        Engine &engine = *reinterpret_cast<Engine *>(handle);
        if (engine.is_encoder) throw std::runtime_error("This model is a tagger. Open it with TaggerEngine.");
        llama_context *context = engine.context.get();
        const llama_vocab *vocab = engine.vocab();
        const int count = llama_vocab_n_tokens(vocab);
        Owned<llama_sampler> grammar{llama_sampler_init_grammar(vocab, text_of(env, gbnf).c_str(), "root"), llama_sampler_free};
        if (!grammar) throw std::runtime_error("llama.cpp can't read the grammar.");

        const std::vector<llama_token> tokens = tokens_of(env, prompt);
        if (tokens.empty()) throw std::runtime_error("The prompt is empty.");
        const size_t shared = keep_shared_start(engine, tokens);
        std::vector<llama_token> unread(tokens.begin() + shared, tokens.end());
        void *flag = env->GetDirectBufferAddress(is_cancelled);
        llama_set_abort_callback(context, is_set, flag);
        std::string reply;
        double likelihood = 0;
        bool has_ended = false;
        for (int written = 0; written < most_tokens; written++) {
            const bool has_failed = llama_decode(context, llama_batch_get_one(unread.data(), unread.size()));
            if (is_set(flag)) break;
            if (has_failed) throw failure("llama.cpp failed to decode");
            const float *logits = llama_get_logits_ith(context, -1);
            llama_token token = choose(grammar.get(), logits, count);
            likelihood += log_probability(token, logits, count);
            if ((has_ended = llama_vocab_is_eog(vocab, token))) break;
            llama_sampler_accept(grammar.get(), token);
            reply += piece_of(vocab, token);
            unread = {token};
        }
        if (!is_set(flag)) engine.cached = tokens;
        const jdouble results[] = {likelihood, has_ended ? 1.0 : 0.0, static_cast<jdouble>(shared)};
        env->SetDoubleArrayRegion(outcome, 0, 3, results);
        jbyteArray array = env->NewByteArray(reply.size());
        if (array) env->SetByteArrayRegion(array, 0, reply.size(), reinterpret_cast<const jbyte *>(reply.data()));
        return array;
    });
}

// The last layer's vector of each token, one after the other, and not normalised.
jfloatArray embed(JNIEnv *env, jobject, jlong handle, jintArray input) {
    return guarded(env, "java/lang/IllegalStateException", [&] {
        const Engine &engine = *reinterpret_cast<Engine *>(handle);
        if (!engine.is_encoder) throw std::runtime_error("This model is no tagger. Open it with LlamaEngine.");
        llama_context *context = engine.context.get();
        std::vector<llama_token> tokens = tokens_of(env, input);
        const int count = tokens.size(), width = llama_model_n_embd(engine.model.get());
        // With more tokens than its batch holds, llama.cpp would end the app.
        if (tokens.size() > llama_n_ubatch(context) || llama_encode(context, llama_batch_get_one(tokens.data(), count))) {
            throw std::runtime_error("llama.cpp failed to encode.");
        }
        jfloatArray array = env->NewFloatArray(count * width);
        for (int place = 0; array && place < count; place++) {
            const float *vector = llama_get_embeddings_ith(context, place);
            if (!vector) throw std::runtime_error("llama.cpp gave no vector for a token.");
            env->SetFloatArrayRegion(array, place * width, width, vector);
        }
        return array;
    });
}

void release(JNIEnv *, jobject, jlong handle) { delete reinterpret_cast<Engine *>(handle); }

// A JDK declares these texts as mutable, and Android does not.
template <typename Function> JNINativeMethod method(const char *name, const char *signature, Function function) {
    return {const_cast<char *>(name), const_cast<char *>(signature), reinterpret_cast<void *>(function)};
}

}  // namespace

extern "C" JNIEXPORT jint JNI_OnLoad(JavaVM *machine, void *) {
    const JNINativeMethod methods[] = {
        method("load", "([BII)J", load),
        method("tokenize", "(J[B)[I", tokenize),
        method("generate", "(J[I[BILjava/nio/ByteBuffer;[D)[B", generate),
        method("embed", "(J[I)[F", embed),
        method("free", "(J)V", release),
    };
    JNIEnv *env;
    if (machine->GetEnv(reinterpret_cast<void **>(&env), JNI_VERSION_1_6) != JNI_OK) return JNI_ERR;
    jclass engine = env->FindClass("com/example/assistant/LlamaEngine");
    if (!engine || env->RegisterNatives(engine, methods, std::size(methods)) != JNI_OK) return JNI_ERR;
    llama_log_set(note_error, nullptr);
    llama_backend_init();
    return JNI_VERSION_1_6;
}
