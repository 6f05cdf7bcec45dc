/* Takes the options of upstream's generator, and writes files of the same form. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const variants[][3] = {
    {"fill", "fill.comp", "1"},
    {"scale_2", "scale.comp", "2"},
    {"scale_3", "scale.comp", "3"},
#ifdef MATRICES
    {"scale_cm1", "scale.comp", "4"},
#endif
};

static const char *option(char **argv, const char *name) {
    for (; *argv; argv++)
        if (!strcmp(*argv, name)) return argv[1];
    return NULL;
}

int main(int argc, char **argv) {
    const char *source = option(argv, "--source");
    FILE *out = fopen(option(argv, source ? "--target-cpp" : "--target-hpp"), "w");
    fputs(source ? "#include \"ggml-vulkan-shaders.hpp\"\n" : "#include <cstdint>\nextern const void *every_module[];\n", out);
    for (size_t i = 0; i < sizeof variants / sizeof *variants; i++) {
        const char *name = variants[i][0];
        char command[8192];
        if (!source) {
            fprintf(out, "extern const uint64_t %s_len;\nextern const unsigned char %s_data[];\n", name, name);
        } else if (!strcmp(source, variants[i][1])) {
            snprintf(command, sizeof command, "'%s' -fshader-stage=compute %s -o '%s/%s.spv' -O -DFACTOR=%s",
                     option(argv, "--glslc"), source, option(argv, "--output-dir"), name, variants[i][2]);
            if (system(command)) return 1;
            fprintf(out, "const uint64_t %s_len = 1;\nconst unsigned char %s_data[1] = {\n0x0,\n};\n", name, name);
        }
    }
    if (source && !strcmp(source, "scale.comp")) fputs("const void *every_module[] = {scale_2_data};\n", out);
    return fclose(out);
}
