#include <stdio.h>

int main(void) {
    int sum = 0;
#pragma omp parallel num_threads(2) reduction(+ : sum) /* the region */
    {
#pragma omp for schedule(static)
        for (int i = 0; i < 100; i++)
            sum += i;
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 200; i++)
            sum += i;
#pragma omp for schedule(guided)
        for (int i = 0; i < 300; i++)
            sum += i;
#pragma omp single
        sum++;
#pragma omp barrier
    }
    printf("%d\n", sum);
}
