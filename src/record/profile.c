/* The records that only a profile's runs give. */
#include "record/outcome.h"

#include <string.h>

#include "base/text.h"

static void count_clear(void *data) { g_free(((count_outcome *)data)->values); }

void profile_outcome_init(profile_outcome *self)
{
    *self = (profile_outcome){
        .activities = g_array_new(FALSE, FALSE, sizeof(activity_record)),
        .calls = g_array_new(FALSE, FALSE, sizeof(call_record)),
        .call_totals = g_array_new(FALSE, TRUE, sizeof(call_total)),
        .metrics = g_ptr_array_new(),
        .counts = g_array_new(FALSE, FALSE, sizeof(count_outcome)),
        .samples = g_array_new(FALSE, FALSE, sizeof(samples_outcome)),
        .excess_launches = g_ptr_array_new(),
    };
    g_array_set_clear_func(self->counts, count_clear);
}

void profile_outcome_clear(profile_outcome *self)
{
    GArray *arrays[] = {self->activities, self->calls, self->call_totals, self->counts,
                        self->samples};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_ptr_array_unref(self->metrics);
    g_ptr_array_unref(self->excess_launches);
}

void profile_outcome_keep(profile_outcome *self, GArray *events, const void *event)
{
    if (self->keeps_events && self->activities->len + self->calls->len < MOST_EVENTS)
        g_array_append_vals(events, event, 1);
    else
        self->events_left_out++;
}

static void add_calls(outcome *self, const frame *record)
{
    GArray *totals = self->profile.call_totals;
    call_record one;
    for (size_t at = 0; at + sizeof one <= record->size; at += sizeof one) {
        memcpy(&one, record->data + at, sizeof one);
        if (one.name >= self->names->len || one.end_ns < one.start_ns)
            continue;
        guint64 duration = one.end_ns - one.start_ns;
        call_total *total = &g_array_index(g_array_set_size(totals, MAX(totals->len, one.name + 1)),
                                           call_total, one.name);
        total->min_ns = total->count++ ? MIN(total->min_ns, duration) : duration;
        total->max_ns = MAX(total->max_ns, duration);
        total->total_ns += duration;
        profile_outcome_keep(&self->profile, self->profile.calls, &one);
    }
}

static void add_count(outcome *self, const frame *record)
{
    count_outcome added = {0};
    size_t size = self->profile.metrics->len * sizeof *added.values;
    if (!frame_head(record, &added.record, sizeof added.record))
        return;
    added.kernel = added.record.name == UINT32_MAX ? NULL : outcome_name(self, added.record.name);
    if (record->size == sizeof added.record + size)
        added.values = g_memdup2(record->data + sizeof added.record, size);
    g_array_append_val(self->profile.counts, added);
}

static void add_samples(outcome *self, const frame *record)
{
    samples_record head;
    if (!frame_head(record, &head, sizeof head))
        return;
    const char *offset = frame_string(record, sizeof head, 2);
    samples_outcome added = {outcome_name(self, head.name),
                             outcome_string(self, record, sizeof head, 0),
                             outcome_string(self, record, sizeof head, 1),
                             head.line,
                             head.samples,
                             .offset = offset && *offset ? g_ascii_strtoll(offset, NULL, 10) : -1};
    g_array_append_val(self->profile.samples, added);
}

static void add_excess(outcome *self, const frame *record)
{
    excess_record head;
    if (!frame_head(record, &head, sizeof head))
        return;
    samples_outcome added = {outcome_name(self, head.name),
                             outcome_string(self, record, sizeof head, 0),
                             "",
                             head.line,
                             0,
                             head.offset,
                             head.sectors,
                             head.wavefronts};
    if (head.begins_launch)
        g_ptr_array_add(self->profile.excess_launches, (void *)added.kernel);
    else
        g_array_append_val(self->profile.samples, added);
}

gboolean profile_outcome_add(outcome *self, const frame *record)
{
    refusal_record refused;
    switch (record->type) {
    case RECORD_CALLS:
        add_calls(self, record);
        break;
    case RECORD_METRICS:
        for (size_t i = 0; !self->profile.counts->len && *outcome_string(self, record, 0, i); i++)
            g_ptr_array_add(self->profile.metrics,
                            (void *)intern(outcome_string(self, record, 0, i)));
        break;
    case RECORD_COUNT:
        add_count(self, record);
        break;
    case RECORD_SAMPLES:
        add_samples(self, record);
        break;
    case RECORD_EXCESS:
        add_excess(self, record);
        break;
    case RECORD_REFUSAL:
        if (frame_head(record, &refused, sizeof refused) &&
            refused.facility < G_N_ELEMENTS(self->profile.refusals))
            self->profile.refusals[refused.facility] =
                (refusal){outcome_string(self, record, sizeof refused, 0),
                          outcome_string(self, record, sizeof refused, 1)};
        break;
    default:
        return FALSE;
    }
    return TRUE;
}
