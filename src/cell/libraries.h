/* Headers that are slow to compile are left out of a cell that names nothing from them. */
#ifndef NSPY_CELL_LIBRARIES_H
#define NSPY_CELL_LIBRARIES_H

#include <glib.h>

/* An interned tag for the library of a header or of a name. NULL for a header that is always
 * included, or a name from no such library. */
const char *library_of_header(const char *file);
const char *library_of_name(const char *name);

/* Whether the usual headers declare this at file scope, or in a namespace std that is often used.
 */
gboolean is_library_name(const char *name);

/* Whether namespace std may have a function of this name that takes plain arguments. */
gboolean may_be_in_std(const char *name);

/* Whether every cell has this name, and no header would overload it: a keyword, `threadIdx`, or one
 * of the usual functions of C, the CUDA runtime and nspy.h. */
gboolean is_fixed_name(const char *name);

/* Whether the language or a library's templates call a function of this name for the user's types,
 * with no mention of it in the cell: std::reverse calls `swap`, and a range-for calls `begin`. */
gboolean is_found_by_argument(const char *name);

#endif
