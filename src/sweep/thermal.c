/* A hot GPU lowers its clocks. Headroom is how far it is below the temperature at which it does. */
#include "sweep/sampling.h"

#define READ_EVERY_S 0.1

/* A GeForce card runs its memory a few percent below the stated clock while it computes. */
static gboolean sensors_show_full_clocks(const sensors_record *sensors, const device_record *device)
{
    return sensors->sm_mhz > 0 && sensors->sm_mhz >= device->clock_khz / 1000 &&
           sensors->memory_mhz >= 0.95 * device->memory_clock_khz / 1000;
}

/* Negative if unknown. */
static double read_headroom(sampler *self, sensors_record *sensors)
{
    const device_record *device = self->sweep->device;
    *sensors = self->body->read_sensors(self->body, device);
    self->thermal.is_awake |= sensors_show_full_clocks(sensors, device);
    self->thermal.read_at = seconds_now();
    return sensors->temperature_c < 0 || sensors->slowdown_c <= 0
               ? -1
               : MAX(0, sensors->slowdown_c - sensors->temperature_c);
}

/* Waits for enough headroom. In auto mode, the goal is lowered if the GPU stops cooling, and raised
 * if it cools quickly, so that there are fewer pauses. */
static gboolean cool_down(sampler *self, double headroom, GError **error)
{
    const double stalled_s = 5, quick_s = 2;
    gboolean adapts = self->spec->thermal != THERMAL_MANUAL;
    thermal_guard *guard = &self->thermal;
    sensors_record sensors;
    double start = seconds_now(), best = headroom, improved_at = start;
    while (headroom >= 0 && headroom < guard->continue_c) {
        if (seconds_now() - start > self->spec->thermal_timeout_s)
            return error_set(
                error, ERROR_PROFILE,
                "after %g s the GPU is still only %.0f °C below its slowdown temperature. "
                "Lower --thermal-cont, raise --thermal-timeout, or use --thermal off.",
                self->spec->thermal_timeout_s, headroom);
        if (adapts && seconds_now() - improved_at > stalled_s) {
            guard->continue_c = best;
            guard->wait_c = MIN(guard->wait_c, best - 3);
            sampler_say(self, FALSE,
                        "the GPU cools no further, so the sweep goes on at %.0f °C of headroom.",
                        best);
            return TRUE;
        }
        interrupt_sleep(READ_EVERY_S);
        if (!interrupt_check(error))
            return FALSE;
        headroom = read_headroom(self, &sensors);
        improved_at = headroom > best ? seconds_now() : improved_at;
        best = MAX(best, headroom);
    }
    if (adapts && seconds_now() - start < quick_s)
        guard->continue_c += 2;
    return TRUE;
}

gboolean sampler_watch_gpu(sampler *self, sweep_point *point, GError **error)
{
    sensors_record sensors;
    gboolean is_due = seconds_now() - self->thermal.read_at > READ_EVERY_S || point->runs == 1;
    if (!self->sweep->device || !is_due || self->sweep->timing == METRIC_HOST_TIME)
        return TRUE;
    double headroom = read_headroom(self, &sensors);
    if (point->runs)
        sweep_add_sensors(point, &sensors);
    if (headroom < 0 && self->thermal.is_on && self->spec->thermal != THERMAL_DEFAULT) {
        sampler_say(self, TRUE,
                    "NVML gives no temperature or slowdown limit for this GPU, "
                    "so --thermal has no effect.");
        self->thermal.is_on = FALSE;
    }
    if (!self->thermal.is_on || headroom < 0 || headroom > self->thermal.wait_c)
        return TRUE;
    sampler_say(
        self, FALSE,
        "the GPU is at %d °C, %.0f below its slowdown temperature. Pausing until it is %.0f below.",
        sensors.temperature_c, headroom, self->thermal.continue_c);
    return cool_down(self, headroom, error);
}
