/* ggml looks for backends in the current folder and beside the program, and runs whatever it finds there. A binary of
 * llamake's holds its backends, so this lets it load only from a folder or a file that its user names. */

void llamake_upstream_load_backends(const char *folder);
void ggml_backend_load_all_from_path(const char *folder);
void ggml_backend_load_all(void);

/* Upstream's function is still called, since it also loads the file that GGML_BACKEND_PATH names. */
#ifdef _WIN32
#define NO_FOLDER "<none>"
#else
#define NO_FOLDER "/dev/null"
#endif

void ggml_backend_load_all_from_path(const char *folder) { llamake_upstream_load_backends(folder ? folder : NO_FOLDER); }

void ggml_backend_load_all(void) { llamake_upstream_load_backends(NO_FOLDER); }
