// Once this is compiled, the JVM finds the null by a SIGSEGV.
public class Recover {
    static int length(String text) { return text.length(); }

    public static void main(String[] arguments) {
        int caught = 0;
        for (int i = 1; i <= 2000000; i++) {
            try {
                length(i % 500000 == 0 ? null : "text");
            } catch (NullPointerException e) {
                caught++;
            }
        }
        System.out.println(caught);
    }
}
