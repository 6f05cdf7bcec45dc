const char *model_name(void);
const char *vocab_file(void);
const char *backend_name(void);
const char *cpu_level(void);
float dot(const float *a, const float *b);
int lanes(void);
