/* What `llama bench` measures, through the SDK, so that inference.py can set it beside `llama`.
 * It reads that command's -m, -t, -p and -n, and prints the best of three runs in its JSON. */
#include <llama.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *option(char **words, const char *name)
{
    while (*words && strcmp(*words, name))
        words++;
    if (!*words || !words[1]) {
        fprintf(stderr, "error: give %s\n", name);
        exit(2);
    }
    return words[1];
}

static double speed(struct llama_model *model, int threads, int batches, int size)
{
    struct llama_context_params settings = llama_context_default_params();
    settings.n_threads = settings.n_threads_batch = threads;
    settings.n_ctx = batches * size;
    struct llama_context *context = llama_init_from_model(model, settings);
    llama_token *tokens = calloc(size, sizeof *tokens);
    double best = 0;
    /* The first run warms up. */
    for (int run = 0; run < 4; run++) {
        llama_memory_clear(llama_get_memory(context), false);
        int64_t start = llama_time_us();
        for (int batch = 0; batch < batches; batch++)
            if (llama_decode(context, llama_batch_get_one(tokens, size)))
                exit(1);
        llama_synchronize(context);
        if (run)
            best = fmax(best, 1e6 * batches * size / (llama_time_us() - start));
    }
    free(tokens);
    llama_free(context);
    return best;
}

int main(int count, char **words)
{
    (void)count;
    llama_backend_init();
    struct llama_model *model = llama_model_load_from_file(option(words, "-m"), llama_model_default_params());
    if (!model)
        return 1;
    int threads = atoi(option(words, "-t"));
    double prompt = speed(model, threads, 1, atoi(option(words, "-p")));
    double generation = speed(model, threads, atoi(option(words, "-n")), 1);
    printf("[{\"samples_ts\": [%f]}, {\"samples_ts\": [%f]}]\n", prompt, generation);
}
