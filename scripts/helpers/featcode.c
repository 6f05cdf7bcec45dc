/* Prints this CPU's feature code, and turns codes into features and back. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "detect.h"
#include "lattice.h"
#include "streams.h"

enum { BITS_IN_LETTER = 4, MAX_LETTERS = 16, MISUSE = 2 };

static const char usage[] =
    "usage: featcode [. | CODE | +FEATURE | -FEATURE | +]...\n"
    "With no argument, prints this CPU's feature code. Otherwise starts from no features:\n"
    "  .         adds this CPU's features\n"
    "  CODE      adds the features of a code\n"
    "  +FEATURE  adds one, and -FEATURE removes one\n"
    "Prints a code if any argument began with + or -, and else the features, less the implied ones.\n"
    "FEATCODE_ARCH selects another architecture.\n";

static const struct architecture *arch;

static feature_set bit(int index) { return (feature_set)1 << index; }

static feature_set implied_by(feature_set set)
{
    feature_set implied = 0;
    for (int index = 0; index < arch->count; index++) {
        if (set & bit(index))
            implied |= arch->features[index].implies;
    }
    return implied;
}

static feature_set closed(feature_set set)
{
    while (implied_by(set) & ~set)
        set |= implied_by(set);
    return set;
}

static feature_set detect(void)
{
    feature_set found = 0, sound = 0;
    if (strcmp(arch->name, THIS_ARCH))
        return 0;
    for (int index = 0; index < arch->count; index++) {
        if (present(&arch->features[index]))
            found |= bit(index);
    }
    /* A hypervisor may hide AVX and leave AVX2, whose code would then promise both. */
    for (int index = 0; index < arch->count; index++) {
        if (!(closed(bit(index)) & ~found))
            sound |= bit(index);
    }
    return sound;
}

/* Lower case, without the space or the CR that a script may leave around it. */
static char *fold(char *word)
{
    while (isspace((unsigned char)*word))
        word++;
    size_t length = strlen(word);
    while (length && isspace((unsigned char)word[length - 1]))
        word[--length] = 0;
    for (size_t index = 0; index < length; index++)
        word[index] = (char)tolower((unsigned char)word[index]);
    return word;
}

static void select_architecture(void)
{
    enum { COUNT = sizeof architectures / sizeof *architectures };
    char given[64];
    const char *variable = getenv("FEATCODE_ARCH");
    snprintf(given, sizeof given, "%s", variable ? variable : "");
    const char *name = fold(given);
    if (!*name)
        name = THIS_ARCH;
    for (arch = architectures; arch < architectures + COUNT; arch++) {
        if (!strcmp(arch->name, name))
            return;
    }
    fprintf(stderr, "featcode: FEATCODE_ARCH names the unknown architecture \"%s\"\n  they are:", name);
    for (int index = 0; index < COUNT; index++)
        fprintf(stderr, " %s", architectures[index].name);
    fputc('\n', stderr);
    exit(MISUSE);
}

static feature_set named(const char *name)
{
    if (!*name)
        return 0;
    for (int index = 0; index < arch->count; index++) {
        if (!strcmp(arch->features[index].name, name))
            return bit(index);
    }
    fprintf(stderr, "featcode: %s has no feature \"%s\"\n  they are:", arch->name, name);
    for (int index = 0; index < arch->count; index++)
        fprintf(stderr, " %s", arch->features[index].name);
    fputc('\n', stderr);
    exit(MISUSE);
}

/* Bits that only a newer featcode knows are dropped. */
static feature_set decode(const char *code)
{
    size_t length = strlen(code);
    if (!length || length > MAX_LETTERS || strspn(code, "klmnopqrstuvwxyz") != length) {
        fprintf(stderr, "featcode: \"%s\" is not a feature code\n"
                        "  a code is letters from k to z, and a feature takes a + before it\n", code);
        exit(MISUSE);
    }
    feature_set set = 0;
    for (int index = 0; index < arch->count && (size_t)index < length * BITS_IN_LETTER; index++) {
        if ((code[index / BITS_IN_LETTER] - 'k') >> index % BITS_IN_LETTER & 1)
            set |= bit(index);
    }
    return closed(set);
}

static void print(feature_set set, bool as_code)
{
    set &= ~implied_by(set);
    for (int index = 0; index < arch->count; index++) {
        if (as_code && index % BITS_IN_LETTER == 0)
            putchar('k' + (int)(set >> index & 15));
        else if (!as_code && set & bit(index))
            puts(arch->features[index].name);
    }
    if (as_code)
        putchar('\n');
}

int main(int argc, char **argv)
{
    use_binary_streams();
    if (argc == 2 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")))
        return fputs(usage, stdout) < 0;
    select_architecture();

    bool as_code = argc < 2;
    feature_set set = as_code ? detect() : 0;
    for (int index = 1; index < argc; index++) {
        const char *word = fold(argv[index]);
        as_code |= *word == '+' || *word == '-';
        if (*word == '+')
            set |= named(word + 1);
        else if (*word == '-')
            set &= ~named(word + 1);
        else
            set |= strcmp(word, ".") ? decode(word) : detect();
    }
    print(set, as_code);
    if (fflush(stdout) || ferror(stdout)) {
        perror("featcode: cannot write the result");
        return 1;
    }
    return 0;
}
