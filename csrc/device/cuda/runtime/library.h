// Opens an NVIDIA library at its first use. Each library is one list of symbols.
#ifndef GA_DEVICE_CUDA_LIBRARY_H
#define GA_DEVICE_CUDA_LIBRARY_H
#include "base/errors.h"

#include <stdbool.h>

// For a list X(symbol). The headers' macros add a suffix such as _v2 before the name is quoted.
#define GA_QUOTE(symbol) #symbol
#define GA_SYMBOL_MEMBER(symbol) __typeof__(symbol) *symbol;
#define GA_SYMBOL_NAME(symbol) GA_QUOTE(symbol),

typedef struct {
    const char *name;           // as cuda-pathfinder knows it
    const char *const *symbols; // ends with NULL
    void *table;                // a struct of GA_SYMBOL_MEMBERs
    bool loaded;
} ga_library;

// Runs Python code, the first time.
int ga_library_load(ga_library *library);
int ga_library_bind(ga_library *library, void *handle);

#endif
