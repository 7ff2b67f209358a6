/* PerfWorks is the pair of libraries behind CUPTI's counters and samples. */
#ifndef NSPY_COLLECTOR_PERFWORKS_H
#define NSPY_COLLECTOR_PERFWORKS_H

/* Loads the pair that lies beside the CUPTI in use. Call it before CUPTI needs them: CUPTI asks for
 * them by bare name, and may get another toolkit's. It takes tens of milliseconds, once. */
void perfworks_load(void);
/* Opens a library in the folder of the CUPTI in use. NULL if it is not there. */
void *perfworks_open(const char *name);

#endif
